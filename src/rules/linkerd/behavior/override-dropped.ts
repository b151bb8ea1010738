import { refOf } from "../../../mesh/kube/refs.js";
import { isWellFormed } from "../../../mesh/linkerd/profile.js";
import { profilesFor } from "../../../mesh/linkerd/profile-declared.js";
import { defineRule } from "../../rule.js";
import { proxiedRoutings } from "../subjects.js";

export const overrideDropped = defineRule({
  id: "linkerd/override-dropped",
  axis: "behavior",
  stage: "route",
  stream: "get-profile",
  views: ["declared"],
  page: {
    title: "The proxy discards a dstOverrides leg",
    cause:
      "A leg with a weight whose authority is not a DNS name and a port, such as a URL or an IP address, is dropped without a word. So is a leg with no `weight` field, which counts as 0.",
    fix: "Write the authority as `NAME.NAMESPACE.svc.DOMAIN[:PORT]`, and give each leg a weight.",
  },
  subjects: proxiedRoutings,
  check({ call, service, translation }, evidence) {
    const [object] = profilesFor(call.install, service.metadata, call.caller.namespace, evidence);
    if (!object) return [];
    return (translation?.profile?.overrides ?? []).flatMap((override) => {
      const { index, authority, weight } = override;
      const unweighted = object.spec.dstOverrides?.[index]?.weight === undefined;
      if (!unweighted && (weight === 0 || isWellFormed(override))) return [];
      return [
        {
          culprit: refOf(object, `spec.dstOverrides[${index}].${unweighted ? "weight" : "authority"}`),
          effect: "rejected",
          message: `The proxy discards the leg ${authority}, so it gets no calls.`,
          evidence: [
            {
              source: "ServiceProfile",
              detail: unweighted
                ? "the leg has no weight, which counts as 0"
                : "its authority is not a DNS name and a port",
            },
          ],
          help: unweighted
            ? "Give it a weight; write 0 if it is meant to be idle."
            : "Write the Service's full name, with no scheme or path.",
        },
      ];
    });
  },
});

import { namesOf } from "../../../mesh/kube/refs.js";
import { fqdnOf, servicesIn } from "../../../mesh/kube/services.js";
import { legsOf, targetOf } from "../../../mesh/linkerd/legs.js";
import { splitHostPort } from "../../../support/ip.js";
import { suggestion } from "../../../support/nearest.js";
import { listOf, percent } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { legs } from "../subjects.js";
import { DEAD_LEG_SYMPTOMS, deadLeg } from "../wording.js";

export const overrideTargetMissing = defineRule({
  id: "linkerd/override-target-missing",
  axis: "behavior",
  stage: "route",
  stream: "get-profile",
  views: ["declared"],
  explains: DEAD_LEG_SYMPTOMS,
  page: {
    title: "A dstOverrides leg names no Service",
    cause:
      "Nothing validates `dstOverrides`. A leg whose Service does not exist has no endpoints. Its share gets 504 for the first 3s after the caller's proxy wakes; then the other legs take everything. A busy caller sees one burst, and one that pauses for 5s sees it each time. A leg whose authority is not the full `NAME.NAMESPACE.svc.DOMAIN` fails its share for good, with 500.",
    fix: "Correct the authority, create the Service, or remove the leg.",
  },
  subjects: only(legs, ({ routing }) => routing.mode === "profile"),
  check(leg, evidence) {
    const target = targetOf(leg, evidence);
    const {
      backend: { source, authority },
      address,
      call,
    } = leg;
    if (target.type !== "unresolvable" || target.why === "external-name" || !source) return [];
    const [name = "", namespace = source.namespace ?? ""] = splitHostPort(authority).host.split(".");
    const split = legsOf(leg.routing, evidence).map(({ share, label }) => `${percent(share)} to ${label}`);
    return [
      {
        culprit: source,
        restsOnAbsence: address !== undefined,
        ...deadLeg(
          leg,
          address
            ? `Service ${address.name} does not exist`
            : `${authority} is not a Service's full name, and the control plane resolves no other`,
          evidence,
        ),
        evidence: [{ source: "ServiceProfile", detail: `for ${call.caller.label} it sends ${listOf(split)}` }],
        help: address
          ? `${suggestion(address.name, namesOf(servicesIn(address.namespace, evidence)))}Correct the authority, or remove the leg.`
          : `Write it as ${fqdnOf({ name, namespace }, call.install.clusterDomain)}.`,
      },
    ];
  },
});

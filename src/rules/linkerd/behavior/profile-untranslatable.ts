import { optional } from "../../../evidence/attempt.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { firstServed, type Served, servedProfile } from "../../../mesh/linkerd/served.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { defineRule } from "../../rule.js";
import { present } from "../../wording.js";
import { proxiedRoutings } from "../subjects.js";

export const profileUntranslatable = defineRule({
  id: "linkerd/profile-untranslatable",
  axis: "behavior",
  stage: "route",
  stream: "get-profile",
  views: ["declared"],
  page: {
    title: "The destination controller cannot translate the ServiceProfile",
    cause:
      "A profile with an empty condition, a bad status range or a bad ttl gets stored when sp-validator is down, since it fails open. The controller then logs an error and sends nothing: new GetProfile streams hang, and so do the calls that wait for them. Proxies that were already calling keep the old profile.",
    fix: "Correct or delete the profile, then find out why sp-validator let it in.",
  },
  subjects: proxiedRoutings,
  check({ call, translation }, evidence) {
    if (!translation?.flaw) return [];
    const { flaw, object } = translation;
    const isSilent = (replica: Pod): Served<Pod> => {
      const { value, end } = servedProfile(call, replica, evidence, true);
      return { value: value || end ? undefined : replica };
    };
    const silent = optional(() => firstServed(call.install, isSilent, evidence));
    return [
      {
        culprit: refOf(object, flaw.field),
        effect: "fails",
        seenAs: [...SEEN_AS.hangs, "500"],
        message: `The control plane cannot translate this profile and sends nothing for it, so calls to ${call.label} hang with no status.`,
        evidence: present(
          { source: "ServiceProfile", detail: flaw.why },
          silent && { source: `GetProfile on ${silent.metadata.name}`, detail: "stays open and silent" },
        ),
        help: "Correct that field. sp-validator should have refused it, so check that webhook too.",
      },
    ];
  },
});

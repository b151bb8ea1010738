import { optional } from "../../../evidence/attempt.js";
import { namesOf, shortName } from "../../../mesh/kube/refs.js";
import { servicesIn } from "../../../mesh/kube/services.js";
import { targetOf } from "../../../mesh/linkerd/legs.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { suggestion } from "../../../support/nearest.js";
import { percent } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { legs } from "../subjects.js";
import { answer } from "../wording.js";

export const backendInvalid = defineRule({
  id: "linkerd/backend-invalid",
  axis: "behavior",
  stage: "route",
  stream: "outbound",
  views: ["declared"],
  page: {
    title: "A route's backend does not exist or is not supported",
    cause:
      "The validator does not check that a `backendRef` exists. The caller's proxy fails that backend's whole share, for good, with 500; unlike an empty backend, it is not passed to the others.",
    fix: "Correct the reference, or create the Service.",
  },
  subjects: legs,
  check(leg, evidence) {
    const target = targetOf(leg, evidence);
    const { backend, choice, address, share, call, routing } = leg;
    const culprit = backend.source ?? choice.policyRoute?.source;
    if (target.type !== "failure" || !culprit) return [];
    const closest =
      address && suggestion(address.name, namesOf(optional(() => servicesIn(address.namespace, evidence)) ?? []));
    const outcome = routing.opaque ? "closes the connection" : `answers ${answer(call, "500", target.filter.status)}`;
    const isMissing = target.filter.message.startsWith("Service not found");
    return [
      {
        culprit,
        effect: "fails",
        restsOnAbsence: isMissing,
        seenAs: SEEN_AS.invalidBackend,
        message: `Backend ${leg.label} of ${shortName(culprit)} ${isMissing ? "does not exist" : "is not supported"}, so the caller's proxy ${outcome} for ${share === 1 ? "every call on that route" : `its ${percent(share)}, and tries no other backend`}.`,
        evidence: [{ source: choice.label, detail: target.filter.message }],
        help: `${closest ?? ""}Correct the backendRef, or create the Service.`,
      },
    ];
  },
});

import { doorsOf, mistakenDoor } from "../../../mesh/istio/inventory/doors.js";
import { policyRulesOf, portsNamedBy } from "../../../mesh/istio/inventory/policy-rules.js";
import { actionOf } from "../../../mesh/istio/security/fit.js";
import { refOf, shortName } from "../../../mesh/kube/refs.js";
import { type Draft, defineObjectRule, only } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { withinSight } from "../object-subjects.js";
import { governed, isOnlyAllow, judgedPolicyRules, memberLabel, serviceBehind } from "../policy-object-subjects.js";
import { containerPortAdvice } from "./wording.js";

export const policyPortWrong = defineObjectRule({
  id: "istio/policy-port-wrong",
  axis: "policy",
  stage: "server",
  stream: "lds",
  views: ["declared"],
  explains: ["istio/request-not-allowed"],
  page: {
    title: "An AuthorizationPolicy names the Service's port, and not the container's",
    cause:
      "A policy is enforced where the call arrives, and there the port is the Service's `targetPort`. A rule with the Service's own port matches no call: an ALLOW rule admits nothing, and a DENY rule denies nothing. A rule that lists both ports is left alone. It is an error where no other ALLOW rule applies to the workload.",
    fix: "Write the container's port.",
  },
  subjects: only(judgedPolicyRules("ALLOW", "DENY", "CUSTOM"), ({ rule }) => portsNamedBy(rule).length > 0),
  check: withinSight((subject, evidence) => {
    const { object, rule } = subject;
    const members = governed(subject, evidence);
    const listed = policyRulesOf(object)
      .flatMap(portsNamedBy)
      .flatMap(({ values }) => values);
    return portsNamedBy(rule).flatMap(({ field, values }): Draft[] => {
      const doors = values
        .flatMap((value) => mistakenDoor(Number(value), members, evidence) ?? [])
        .filter(({ target }) => !listed.includes(String(target)));
      const [door] = doors;
      const member = members.find((each) => door && doorsOf(each, evidence).includes(door));
      if (!door || !member) return [];
      const isShut = doors.length === listed.length && isOnlyAllow(subject, member, evidence);
      const outcome = isShut
        ? `no call to ${memberLabel(member, evidence)} is admitted`
        : `its ${actionOf(object)} rule never matches there`;
      return [
        {
          culprit: refOf(object, field),
          effect: isShut ? "fails" : "inert",
          about: serviceBehind(member, door.target, evidence),
          message: `${shortName(refOf(object))} names port ${door.port.port}, where no call arrives, so ${outcome}.`,
          evidence: [
            fromKubernetes(`Service ${door.service.metadata.name} forwards port ${door.port.port} to ${door.target}`),
          ],
          help: containerPortAdvice(door.port.port, door.target),
        },
      ];
    });
  }),
});

import { flatMapTogether } from "../../../evidence/attempt.js";
import { doorsOf, opaquePorts } from "../../../mesh/istio/inventory/doors.js";
import { portsNamedBy } from "../../../mesh/istio/inventory/policy-rules.js";
import { hasSelector } from "../../../mesh/istio/security/attachment.js";
import { applicationPorts } from "../../../mesh/kube/pods.js";
import { refOf, shortName } from "../../../mesh/kube/refs.js";
import { defineObjectRule, only } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { withinSight } from "../object-subjects.js";
import { governed, isOnlyAllow, judgedPolicyRules, memberLabel, serviceBehind } from "../policy-object-subjects.js";
import { fieldName, ownRuleAdvice } from "./wording.js";

export const allowNeedsHttp = defineObjectRule({
  id: "istio/allow-needs-http",
  axis: "policy",
  stage: "server",
  stream: "lds",
  views: ["declared"],
  explains: ["istio/request-not-allowed"],
  page: {
    title: "An ALLOW rule with HTTP fields is for a TCP port",
    cause:
      "On a port that its Service declares as TCP or TLS, istiod drops an ALLOW rule that has methods, paths, hosts, headers or token fields. This is reported where the rule names such a port, or where the workloads that it selects have no other. It is an error where no other ALLOW rule applies to them.",
    fix: "Give the TCP port a rule without HTTP fields or, if it does speak HTTP, set its `appProtocol`.",
  },
  subjects: only(judgedPolicyRules("ALLOW"), ({ rule }) => rule.httpOnly.length > 0),
  check: withinSight((subject, evidence) => {
    const { object, rule } = subject;
    const places = flatMapTogether(governed(subject, evidence), (member) => {
      const opaque = opaquePorts(member, evidence);
      const ports = [
        ...doorsOf(member, evidence).map(({ target }) => target),
        ...(member.pod ? applicationPorts(member.pod).map(({ containerPort }) => containerPort) : []),
      ];
      return ports.flatMap((port) =>
        port === undefined || rule.reaches(port)
          ? [{ member, port, isOpaque: port !== undefined && opaque.includes(port) }]
          : [],
      );
    });
    const named = portsNamedBy(rule).flatMap(({ values }) => values.map(Number));
    const isDead = (port: number): boolean => places.every((place) => place.port !== port || place.isOpaque);
    // A rule for a whole namespace is also for the workloads that it will have, and for ports that no Service has.
    const place = places.find(
      ({ port = 0, isOpaque }) =>
        isOpaque &&
        (named.includes(port) ? isDead(port) : hasSelector(object) && places.every((each) => each.isOpaque)),
    );
    const [field] = rule.httpOnly;
    if (place?.port === undefined || !field) return [];
    const { member, port } = place;
    const isShut = isOnlyAllow(subject, member, evidence);
    return [
      {
        culprit: refOf(object, field.field),
        effect: isShut ? "fails" : "inert",
        about: serviceBehind(member, port, evidence),
        message: `${shortName(refOf(object))} uses ${fieldName(field)}, which needs HTTP, so on TCP port ${port} of ${memberLabel(member, evidence)} ${isShut ? "no connection is admitted" : "the rule is dropped whole"}.`,
        evidence: [fromKubernetes(`every Service that leads to port ${port} declares it as TCP`)],
        help: ownRuleAdvice(port),
      },
    ];
  }),
});

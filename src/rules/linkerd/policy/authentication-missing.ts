import type { AuthorizationPolicy } from "../../../evidence/linkerd/objects.js";
import { AUTHORIZATION_POLICIES } from "../../../evidence/linkerd/resources.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { policiesOn, type Resolved, resolvePolicy } from "../../../mesh/linkerd/authorizations.js";
import { routesOn, serversOn } from "../../../mesh/linkerd/inbound-declared.js";
import { unique } from "../../../support/collections.js";
import { suggestion } from "../../../support/nearest.js";
import { listOf } from "../../../support/text.js";
import { type Draft, defineRule, eachOf } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { following, linkerdObjects } from "../object-subjects.js";
import { doubtfulGates, type PolicyFault, policyFault, withoutEffect } from "../refusal.js";

function dropped(policy: AuthorizationPolicy, { dangling }: Resolved, fault: PolicyFault): Draft[] {
  if (!dangling) return [];
  const { kind, namespace, name, field, existing } = dangling;
  return [
    {
      culprit: refOf(policy, field),
      ...fault(`${kind} ${name} does not exist, and without it AuthorizationPolicy ${policy.metadata.name} is dropped`),
      restsOnAbsence: true,
      evidence: [
        fromKubernetes(
          `namespace ${namespace} has ${existing.length > 0 ? `only ${listOf(existing)}` : "none"} of that kind`,
        ),
      ],
      help: `${suggestion(name, existing)}Correct the reference, or create it.`,
    },
  ];
}

export const authenticationMissing = defineRule({
  id: "linkerd/authentication-missing",
  axis: "policy",
  stage: "server",
  stream: "inbound",
  views: ["declared"],
  explains: ["linkerd/request-denied", "linkerd/caller-no-identity"],
  page: {
    title: "An AuthorizationPolicy names an authentication that does not exist",
    cause:
      "The validator does not check references. The policy controller drops the whole policy, with only a line in its log, so it admits nobody.",
    fix: "Correct the name or namespace, or create the authentication.",
  },
  subjects: doubtfulGates,
  check(gate, evidence) {
    const { view, call, decision } = gate;
    const [server] = serversOn(view, evidence);
    if (!server || decision.outcome === "no-route") return [];
    const routes = routesOn(server, evidence).filter(
      ({ metadata }) => !call.request || metadata.name === decision.route?.source?.name,
    );
    return unique([server, ...routes].flatMap((object) => policiesOn(object, evidence))).flatMap((policy) =>
      dropped(policy, resolvePolicy(call.install, policy, evidence), (cause) => policyFault(gate, cause, evidence)),
    );
  },
  alone: eachOf(linkerdObjects(AUTHORIZATION_POLICIES), ({ object, install }, evidence) =>
    dropped(
      object,
      following(object, () => resolvePolicy(install, object, evidence)),
      withoutEffect,
    ),
  ),
});

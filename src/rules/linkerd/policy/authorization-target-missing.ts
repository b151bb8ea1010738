import { derived, type Evidence } from "../../../evidence/evidence.js";
import type { Reference } from "../../../evidence/gateway-api.js";
import type { AuthorizationPolicy } from "../../../evidence/linkerd/objects.js";
import { AUTHORIZATION_POLICIES } from "../../../evidence/linkerd/resources.js";
import { allNamed, namesOf, type ObjectRef, refOf } from "../../../mesh/kube/refs.js";
import { isKind, lacksTarget, loosePolicies, resolvePolicy, targetsIn } from "../../../mesh/linkerd/authorizations.js";
import { admits, policyLabel } from "../../../mesh/linkerd/inbound.js";
import { nearestAll } from "../../../support/nearest.js";
import { defineRule, eachOf, objectsOf } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { doubtfulGates, policyFault, withoutEffect } from "../refusal.js";

const TARGET_KINDS = ["Namespace", "Server", "HTTPRoute", "GRPCRoute"];

const kindIn = (ref: Reference): string | undefined => TARGET_KINDS.find((known) => isKind(ref, known)) ?? ref.kind;
const missing = (ref: Reference): string =>
  `targets ${kindIn(ref)} ${ref.name} in group ${ref.group}, which does not exist`;
const naming = ({ kind, name, group }: ObjectRef): string =>
  `It should name kind ${kind}, name ${name}, group ${group}.`;

const closestTo = derived(({ spec: { targetRef }, metadata }: AuthorizationPolicy, evidence) =>
  nearestAll(
    targetRef.name,
    namesOf(targetsIn(metadata.namespace, evidence).filter(({ kind }) => kind === kindIn(targetRef))),
  ),
);

/** An object of the target's kind and name is there, in another group, so no other can be meant. */
function isMisnamed({ spec: { targetRef }, metadata }: AuthorizationPolicy, evidence: Evidence): boolean {
  return allNamed(targetsIn(metadata.namespace, evidence), targetRef.name).some(({ kind }) => isKind(targetRef, kind));
}

export const authorizationTargetMissing = defineRule({
  id: "linkerd/authorization-target-missing",
  axis: "policy",
  stage: "server",
  stream: "inbound",
  views: ["declared"],
  explains: ["linkerd/request-denied"],
  page: {
    title: "An AuthorizationPolicy targets nothing",
    cause:
      "It would admit this caller, but its target does not exist: the name is misspelt, or a route is named under the wrong API group. A policy on a Namespace reaches only ports that have a Server.",
    fix: "Correct `targetRef`, or create the Server.",
  },
  subjects: doubtfulGates,
  check(gate, evidence) {
    const { view, call, client, policy, decision } = gate;
    const { namespace } = view.pod.metadata;
    const routes = call.request ? present(decision.route) : policy.routes;
    const wanted = present(policy.server, ...routes.map(({ source }) => source));
    return loosePolicies(namespace, evidence).flatMap((object) => {
      const { targetRef } = object.spec;
      const kind = kindIn(targetRef);
      if (kind === "Namespace" && (policy.server !== undefined || decision.outcome === "allowed")) return [];
      const meant = wanted.find(({ name }) => name === targetRef.name || closestTo(object, evidence).includes(name));
      const { authorization } = resolvePolicy(call.install, object, evidence);
      const wouldHelp =
        decision.outcome !== "allowed" &&
        authorization !== undefined &&
        (call.caller.pods.length === 0 || admits(authorization, client));
      // Under a default policy there is no name to compare with, so only a policy that would admit the caller counts.
      if (
        policy.server
          ? !meant || !(wouldHelp || call.origin === "survey")
          : !wouldHelp || (kind !== "Server" && kind !== "Namespace")
      )
        return [];
      const cause =
        kind === "Namespace"
          ? `reaches only ports that have a Server, and port ${view.port} has none`
          : missing(targetRef);
      return [
        {
          culprit: refOf(object, "spec.targetRef"),
          alternatives: present(meant),
          ...policyFault(gate, `AuthorizationPolicy ${object.metadata.name} ${cause}`, evidence),
          restsOnAbsence: !isMisnamed(object, evidence),
          evidence: [fromKubernetes(`port ${view.port} is under ${policyLabel(policy)}`)],
          help: meant ? naming(meant) : `Create a Server for port ${view.port} of these pods.`,
        },
      ];
    });
  },
  alone: eachOf(objectsOf(AUTHORIZATION_POLICIES), ({ object }, evidence) => {
    if (!lacksTarget(object, evidence)) return [];
    const { targetRef } = object.spec;
    const { namespace, name } = object.metadata;
    const candidates = [targetRef.name, ...closestTo(object, evidence)].flatMap((each) =>
      allNamed(targetsIn(namespace, evidence), each),
    );
    const found = candidates.find(({ kind }) => isKind(targetRef, kind)) ?? candidates[0];
    const meant = found && refOf(found);
    return [
      {
        culprit: refOf(object, "spec.targetRef"),
        alternatives: present(meant),
        ...withoutEffect(`AuthorizationPolicy ${name} ${missing(targetRef)}, so it admits nobody`),
        restsOnAbsence: !isMisnamed(object, evidence),
        evidence: [fromKubernetes(`no Server or route in namespace ${namespace} is that target`)],
        help: meant ? naming(meant) : "Correct targetRef, or create what it names.",
      },
    ];
  }),
});

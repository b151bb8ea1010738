import { list } from "../../../evidence/kube-queries.js";
import { AUTHORIZATION_POLICIES } from "../../../evidence/linkerd/resources.js";
import { namesOf, refOf } from "../../../mesh/kube/refs.js";
import { isKind, resolvePolicy, targets } from "../../../mesh/linkerd/authorizations.js";
import { admits, policyLabel } from "../../../mesh/linkerd/inbound.js";
import { serversIn } from "../../../mesh/linkerd/inbound-declared.js";
import { routesIn } from "../../../mesh/linkerd/route-objects.js";
import { nearestAll } from "../../../support/nearest.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { doubtfulGates, policyFault } from "../refusal.js";

const TARGET_KINDS = ["Namespace", "Server", "HTTPRoute", "GRPCRoute"];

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
    const objects = [...serversIn(namespace, evidence), ...routesIn([namespace], evidence)];
    const routes = call.request ? present(decision.route) : policy.routes;
    const wanted = present(policy.server, ...routes.map(({ source }) => source));
    return evidence.need(list(AUTHORIZATION_POLICIES, namespace)).flatMap((object) => {
      const { targetRef } = object.spec;
      const { name, group } = targetRef;
      const kind = TARGET_KINDS.find((known) => isKind(targetRef, known)) ?? targetRef.kind;
      if (
        kind === "Namespace"
          ? policy.server !== undefined || decision.outcome === "allowed"
          : objects.some((each) => targets(object, each))
      )
        return [];
      const meant = wanted.find(
        (ref) =>
          ref.name === name ||
          nearestAll(name, namesOf(objects.filter((each) => each.kind === kind))).includes(ref.name),
      );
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
          : `targets ${kind} ${name} in group ${group}, which does not exist`;
      return [
        {
          culprit: refOf(object, "spec.targetRef"),
          alternatives: present(meant),
          ...policyFault(gate, `AuthorizationPolicy ${object.metadata.name} ${cause}`, evidence),
          evidence: [fromKubernetes(`port ${view.port} is under ${policyLabel(policy)}`)],
          help: meant
            ? `It should name kind ${meant.kind}, name ${meant.name}, group ${meant.group}.`
            : `Create a Server for port ${view.port} of these pods.`,
        },
      ];
    });
  },
});

import { flatMapTogether, mapTogether, NotChecked } from "../../../evidence/attempt.js";
import { AUTHORIZATION_POLICIES, PEER_AUTHENTICATIONS } from "../../../evidence/istio/resources.js";
import { ALL_NAMESPACES } from "../../../evidence/kube-queries.js";
import { footprintOf } from "../../../mesh/change/footprint.js";
import { worldsOf } from "../../../mesh/change/overlay.js";
import { proposalOf } from "../../../mesh/change/proposal.js";
import { installOf, rootNamespaceOf } from "../../../mesh/istio/control-plane.js";
import { vantageOf } from "../../../mesh/istio/inventory/sight.js";
import { hasSidecar, isProxyRunning, principalOf } from "../../../mesh/istio/proxy.js";
import { attachedTo, type Policy, type PolicyAsker } from "../../../mesh/istio/security/attachment.js";
import { type Barrier, barrierTo, type SeenCaller, seenCallers } from "../../../mesh/istio/security/seen-callers.js";
import { livePods } from "../../../mesh/kube/pods.js";
import { groupOf, shortName } from "../../../mesh/kube/refs.js";
import { groupBy, unique } from "../../../support/collections.js";
import { listOf, plural } from "../../../support/text.js";
import { type Guarded, guardedWorkloads, inFiles, movedName } from "../../kube/lockout.js";
import { type Draft, defineRule, expand } from "../../rule.js";
import { fromProxies } from "../../wording.js";

const sidecarPods = guardedWorkloads((change, evidence) => {
  const { before } = worldsOf(change, evidence);
  const isMeshWide = proposalOf(change).objects.some(
    (object) =>
      groupOf(object) === "security.istio.io" &&
      object.metadata.namespace === rootNamespaceOf(vantageOf(object, change.meshNamespace, before).install, before),
  );
  const own = footprintOf(change, evidence).holdings.filter(
    ({ mesh, workloads }) => mesh === "istio" && workloads.length > 0,
  );
  const namespaces = isMeshWide ? [ALL_NAMESPACES] : own.map(({ namespace }) => namespace);
  return flatMapTogether(namespaces, (namespace) => livePods(namespace, before)).filter(
    (pod) => hasSidecar(pod) && isProxyRunning(pod),
  );
});

/** Only these workloads' proxies are read. */
const changedWorkloads = expand(sidecarPods, (guarded): (Guarded & { asker: PolicyAsker })[] => {
  const { pod, successor, change, worlds, movers } = guarded;
  const asker = { install: installOf(pod, change.meshNamespace), caller: pod.metadata };
  const [was, next] = mapTogether(
    [[pod, worlds.before] as const, [successor, worlds.after] as const],
    ([each, world]) =>
      mapTogether([AUTHORIZATION_POLICIES, PEER_AUTHENTICATIONS], (kind) =>
        attachedTo<Policy>(kind, each, asker, world).applied.map(({ metadata, spec }) => [
          metadata.name,
          metadata.annotations,
          spec,
        ]),
      ),
  );
  const mayRefuseMover = movers.length > 0 && next?.[0]?.length;
  return JSON.stringify(was) !== JSON.stringify(next) || mayRefuseMover ? [{ ...guarded, asker }] : [];
});

const REASONS: Record<Barrier["why"], string> = {
  plaintext: "it would take only mTLS, and they call in plaintext",
  deny: "a DENY rule would match all their calls",
  "no-allow": "no ALLOW rule would match any of their calls",
  "no-allow-seen": "no ALLOW rule that you may read would match any of their calls",
};

const nameOf = ({ workload, principal }: SeenCaller): string =>
  workload ?? principal?.replace("spiffe://", "") ?? "clients with no identity";

export const istioCallersLockedOut = defineRule({
  id: "istio/callers-locked-out",
  axis: "policy",
  stage: "server",
  stream: "lds",
  views: ["declared", "held"],
  page: {
    title: "The change would turn away callers that get in today",
    cause:
      "`validate` sets each client in the sidecars' `istio_requests_total` and `istio_tcp_connections_opened_total` against the AuthorizationPolicies and PeerAuthentications as the files would leave them, and under the ServiceAccount that they would give it. Those counters hold no path, method or port, so a caller is named only where none of its calls could get in. They count from the proxy's start. Without them, this is not checked.",
    fix: 'Admit those callers in the same change. The annotation `istio.io/dry-run: "true"` tries an AuthorizationPolicy without enforcing it.',
  },
  subjects: changedWorkloads,
  check(changed, evidence) {
    const { ref, pods, pod, successor, asker, worlds, movers } = changed;
    const seen = seenCallers(pods, evidence);
    if (seen.length === 0)
      throw new NotChecked(
        "callers",
        "some sidecars whose policy or callers would change have no istio_requests_total, so who would be locked out there is not known",
      );
    const barred = flatMapTogether(seen, (caller) => {
      const mover = movers.find(
        ({ ref, pod }) =>
          principalOf(pod) === caller.principal &&
          [undefined, `${ref.name}.${ref.namespace}`].includes(caller.workload),
      );
      const next = mover ? { ...caller, principal: principalOf(mover.successor) } : caller;
      const barrier = barrierTo(next, successor, asker, worlds.after);
      return barrier && !barrierTo(caller, pod, asker, worlds.before) ? [{ caller, mover, ...barrier }] : [];
    });
    return [...groupBy(barred, ({ why }) => why).values()].map((group): Draft => {
      const { why } = group[0];
      return {
        ...inFiles(
          group.flatMap(({ mover, deciders }) => [mover?.ref, ...deciders]),
          changed,
        ),
        effect: "fails",
        message: `${shortName(ref)} would lock out ${listOf(unique(group.map(({ caller, mover }) => (mover ? movedName(mover) : nameOf(caller)))))}: ${REASONS[why]}.`,
        evidence: group.map(({ caller }) =>
          fromProxies(
            pods,
            `has counted ${plural(caller.count, "call")} of ${nameOf(caller)}, ${caller.principal ? `as ${caller.principal}` : "in plaintext"}`,
          ),
        ),
        help: "Admit those that should get in. If this is meant, pass --ignore.",
      };
    });
  },
});

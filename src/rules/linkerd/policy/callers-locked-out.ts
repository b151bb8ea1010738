import { flatMapTogether, mapTogether, NotChecked } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { footprintOf } from "../../../mesh/change/footprint.js";
import { worldsOf } from "../../../mesh/change/overlay.js";
import { livePods, portNumbers, tcpPorts } from "../../../mesh/kube/pods.js";
import { fullName, type ObjectRef, shortName } from "../../../mesh/kube/refs.js";
import { readProxies } from "../../../mesh/linkerd/held.js";
import {
  admitsIdentity,
  type Client,
  type Decision,
  decideAnyRoute,
  decideConnection,
  decideOnRoute,
  type InboundPolicy,
  policyLabel,
  readsHttp,
} from "../../../mesh/linkerd/inbound.js";
import { declaredInbound, serversOver } from "../../../mesh/linkerd/inbound-declared.js";
import { type Install, installOf, podIdentity, shortIdentity } from "../../../mesh/linkerd/install.js";
import { blockedProbes } from "../../../mesh/linkerd/kubelet.js";
import { adminPort, proxyRuns } from "../../../mesh/linkerd/proxy.js";
import { type SeenCaller, seenCallers } from "../../../mesh/linkerd/seen-callers.js";
import { podsWithIdentity } from "../../../mesh/linkerd/servers.js";
import { groupBy, unique } from "../../../support/collections.js";
import { listOf, plural } from "../../../support/text.js";
import { type Guarded, guardedWorkloads, inFiles, type Mover, movedName } from "../../kube/lockout.js";
import { type Draft, defineRule, expand } from "../../rule.js";
import { fromProxies } from "../../wording.js";

/** No Server can select it, so it stands for every port that the default policy covers. */
const ANY_OTHER_PORT = 0;

interface Changed extends Guarded {
  install: Install;
  policiesOn(port: number): { was: InboundPolicy; policy: InboundPolicy };
}

const meshedPods = guardedWorkloads((change, evidence) =>
  footprintOf(change, evidence).holdings.flatMap(({ mesh, namespace }) =>
    mesh === "linkerd" ? livePods(namespace, worldsOf(change, evidence).before).filter(proxyRuns) : [],
  ),
);

/** Only these workloads' proxies are read. */
const changedWorkloads = expand(meshedPods, (guarded): Changed[] => {
  const { pod, successor, change, worlds, movers } = guarded;
  const { before, afterOnLinkerd: after } = worlds;
  const install = installOf([pod], change.meshNamespace, before);
  const policiesOn: Changed["policiesOn"] = (port) => ({
    was: declaredInbound({ install, pod, port }, before),
    policy: declaredInbound({ install, pod: successor, port }, after),
  });
  const portsOf = (each: Pod, evidence: Evidence): number[] => [
    ...tcpPorts(each).map(({ containerPort }) => containerPort),
    ...serversOver(each, evidence).flatMap(({ spec }) => portNumbers(each, spec.port)),
  ];
  const ports = unique([ANY_OTHER_PORT, ...portsOf(pod, before), ...portsOf(successor, after)]);
  const isChanged = mapTogether(ports, policiesOn).some(
    ({ was, policy }) => JSON.stringify(was) !== JSON.stringify(policy) || (movers.length > 0 && policy.server),
  );
  return isChanged ? [{ ...guarded, install, policiesOn }] : [];
});

function decisionOn(policy: InboundPolicy, { route }: SeenCaller, client: Client): Decision {
  if (route === undefined || !readsHttp(policy)) return decideConnection(policy, client);
  const kept = policy.routes.find(({ name, source }) => source && name === route);
  return kept ? decideOnRoute(policy, kept, client) : decideAnyRoute(policy, client);
}

interface Refusal {
  seen: SeenCaller;
  was: Decision;
  decision: Decision;
  policy: InboundPolicy;
  /** The metrics give no address, and a network that needs no identity might hold this caller's. */
  isDoubtful: boolean;
  /** Set where it is refused under the identity that the files give it. */
  mover?: Mover;
}

function refusalsOf(seen: SeenCaller, { pod, install, policiesOn, worlds, movers }: Changed): Refusal[] {
  const { identity, port } = seen;
  const [known] = identity ? podsWithIdentity(identity, install, worlds.before) : [];
  const client = { identity, ip: (known ?? pod).status.ips[0] ?? "" };
  const { was: old, policy } = policiesOn(port);
  const was = decisionOn(old, seen, client);
  const mightAdmit = ({ candidates }: Decision): boolean =>
    !known && candidates.some((each) => admitsIdentity(each, client));
  if (was.outcome !== "allowed" && !mightAdmit(was)) return [];
  const moving = movers.filter((mover) => podIdentity(install, mover.pod) === identity);
  // The counters name an identity, which other workloads may share and keep.
  const isKept = !identity || moving.length === 0 || podsWithIdentity(identity, install, worlds.after).length > 0;
  return [...(isKept ? [undefined] : []), ...moving].flatMap((mover): Refusal[] => {
    const next = mover ? { ...client, identity: podIdentity(install, mover.successor) } : client;
    const decision = decisionOn(policy, seen, next);
    if (decision.outcome === "allowed" || JSON.stringify(was) === JSON.stringify(decision)) return [];
    return [{ seen, was, decision, policy, mover, isDoubtful: mightAdmit(decision) }];
  });
}

function decidersOf({ was, decision, policy, mover }: Refusal): (ObjectRef | undefined)[] {
  const authorizations = [...decision.candidates, ...(was.authorization ? [was.authorization] : [])];
  const sources = authorizations.flatMap((each) => [each.clientsSource, each.networksSource, each.source]);
  return decision.outcome === "wrong-protocol"
    ? [policy.server]
    : [mover?.ref, ...sources, decision.route?.source, policy.server];
}

function callersDraft(refusals: [Refusal, ...Refusal[]], changed: Changed): Draft {
  const { ref, pods, install } = changed;
  const who = ({ seen: { identity } }: Refusal): string =>
    identity ? shortIdentity(install, identity) : "clients with no identity";
  const whoThen = (refusal: Refusal): string => (refusal.mover ? movedName(refusal.mover) : who(refusal));
  const certain = refusals.filter(({ seen, isDoubtful }) => seen.isRecent && !isDoubtful);
  const [{ seen, policy, decision }] = refusals;
  const how = decision.outcome === "wrong-protocol" ? "take another protocol than that of" : "no longer admit";
  return {
    ...inFiles(refusals.flatMap(decidersOf), changed),
    effect: certain.length > 0 ? "fails" : "later",
    message: `Port ${seen.port} of ${shortName(ref)} ${certain.length > 0 ? "would" : "may"} lock out ${listOf(unique((certain.length > 0 ? certain : refusals).map(whoThen)))}: ${policyLabel(policy)} would ${how} them.`,
    evidence: refusals.map((refusal) => {
      const { count, route, isRecent } = refusal.seen;
      const onRoute = route && route !== "default" ? ` on route ${route}` : "";
      const when = isRecent ? "some in the last ten minutes" : "none in the last ten minutes";
      const doubt = refusal.isDoubtful
        ? "; their addresses are not counted, and may lie in a network that is admitted"
        : "";
      return fromProxies(
        pods,
        `has admitted ${plural(count, route ? "request" : "connection")} of ${who(refusal)}${onRoute}, ${when}${doubt}`,
      );
    }),
    help: "Authorize those that should get in. To try a Server first, give it accessPolicy: audit. If this is meant, pass --ignore.",
  };
}

function probeDrafts(changed: Changed): Draft[] {
  const { ref, pod, successor, install, worlds } = changed;
  const old = blockedProbes({ install, pod }, worlds.before).filter(({ isCertain }) => isCertain);
  const blocked = blockedProbes({ install, pod: successor }, worlds.afterOnLinkerd).find(
    ({ isCertain, port, path }) => isCertain && !old.some((each) => each.port === port && each.path === path),
  );
  if (!blocked) return [];
  const { path, port, policy } = blocked;
  return [
    {
      ...inFiles([...policy.routes.map(({ source }) => source), policy.server], changed),
      effect: "fails",
      message: `Port ${port} of ${shortName(ref)} would lock out the kubelet, so its pods would fail their probe of ${path}.`,
      evidence: [
        {
          source: policyLabel(policy),
          detail: "only a Server that takes HTTP/1 and has no route of its own gets the built-in probe route",
        },
      ],
      help: `Add a route for ${path}, and authorize the nodes' networks on it with a NetworkAuthentication.`,
    },
  ];
}

export const linkerdCallersLockedOut = defineRule({
  id: "linkerd/callers-locked-out",
  axis: "policy",
  stage: "server",
  stream: "inbound",
  views: ["declared", "held"],
  page: {
    title: "The change would turn away callers that get in today",
    cause:
      "`validate` sets each client that the servers' proxies have counted against the policy as the files would leave it, and under the ServiceAccount that they would give it. One that has called in the last ten minutes is an error, and an older one a warning. The kubelet's probes are tried too. The counters hold no paths, so a caller that some new route admits is taken to get in.",
    fix: "Authorize those callers in the same change. A Server with `accessPolicy: audit` admits everyone, and logs whom it would have refused.",
  },
  subjects: changedWorkloads,
  check(changed, evidence) {
    const { pods, pod, ref } = changed;
    const probes = probeDrafts(changed);
    // Port-forwards, this one among them, reach the admin port with no identity.
    const seen = seenCallers(readProxies(pods, evidence).map(({ metrics }) => metrics)).filter(
      ({ port, identity }) => identity !== undefined || port !== adminPort(pod).port,
    );
    if (seen.length + probes.length === 0)
      throw new NotChecked(`callers of ${fullName(ref)}`, "its proxies have counted none since they started");
    const refusals = flatMapTogether(seen, (each) => refusalsOf(each, changed));
    const byPort = groupBy(refusals, ({ seen: { port } }) => String(port));
    return [...probes, ...[...byPort.values()].map((group) => callersDraft(group, changed))];
  },
});

import type { Evidence } from "../../../evidence/evidence.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import type { Server } from "../../../evidence/linkerd/objects.js";
import { SERVERS } from "../../../evidence/linkerd/resources.js";
import { portNumbers } from "../../../mesh/kube/pods.js";
import { workloadsOf } from "../../../mesh/kube/workloads.js";
import { callersOf } from "../../../mesh/linkerd/callers.js";
import {
  type Authorization,
  admits,
  admitsAddress,
  admitsIdentity,
  authorizationLabel,
  policyLabel,
} from "../../../mesh/linkerd/inbound.js";
import { serverPolicy } from "../../../mesh/linkerd/inbound-declared.js";
import { podIdentity, shortIdentity } from "../../../mesh/linkerd/install.js";
import { isMeshed, proxiesOutbound } from "../../../mesh/linkerd/proxy.js";
import { frontsOfPod, podsUnder, podsWithIdentity } from "../../../mesh/linkerd/servers.js";
import { type Draft, defineRule, eachOf } from "../../rule.js";
import { present } from "../../wording.js";
import { following, linkerdObjects, type Shelved } from "../object-subjects.js";
import { policyFault, withoutEffect } from "../refusal.js";
import { refusedGates } from "../subjects.js";
import { unproxiedCaller } from "../unproxied-caller.js";

/** The workloads that a Server's authorizations name, and that can only reach it without an identity. */
function namedInVain({ object: server, install }: Shelved<Server>, evidence: Evidence): Draft[] {
  const pod = podsUnder(server, evidence).find(isMeshed);
  const [port] = pod ? portNumbers(pod, server.spec.port) : [];
  if (!pod || port === undefined) return [];
  const policy = following(server, () => serverPolicy({ install, pod, port }, server, evidence));
  const fronts = frontsOfPod(pod, evidence).filter(({ targets }) => targets.includes(port));
  const dials = fronts.map(({ service, port }) => ({ port, destination: { type: "service" as const, service } }));
  const direct = { port, destination: { type: "pod" as const, pod, ip: pod.status.ips[0] ?? "" } };
  const inVain = (authorization: Authorization, beside: readonly Authorization[], identity: string): Draft[] => {
    const pods = podsWithIdentity(identity, install, evidence);
    const dial = (dials.length > 0 ? dials : [direct]).find(({ port }) =>
      pods.every((each) => !proxiesOutbound(each, port, undefined)),
    );
    const isAdmitted = ({ status }: Pod): boolean =>
      [...beside, ...policy.authorizations].some((other) => admits(other, { ip: status.ips[0] ?? "" }));
    if (!dial || pods.some(isAdmitted)) return [];
    return workloadsOf(pods, evidence).flatMap((workload) => {
      const [caller] = callersOf(workload, { ...dial, install, maxPods: workload.pods.length }, evidence);
      return present(caller && unproxiedCaller({ caller, port: dial.port }, evidence)).map(({ why, ...draft }) => ({
        ...draft,
        ...withoutEffect(
          `${why}: it has no identity, so ${authorizationLabel(authorization)} names it and cannot admit it`,
        ),
        alternatives: present(authorization.clientsSource, authorization.source, policy.server),
      }));
    });
  };
  return [policy, ...policy.routes].flatMap(({ authorizations }) =>
    authorizations.flatMap((each) =>
      each.clients === "anyone" ? [] : each.clients.flatMap((identity) => inVain(each, authorizations, identity)),
    ),
  );
}

export const callerNoIdentity = defineRule({
  id: "linkerd/caller-no-identity",
  axis: "policy",
  stage: "caller",
  stream: "inbound",
  views: ["declared"],
  explains: ["linkerd/request-denied"],
  page: {
    title: "The policy needs an identity, and the caller has none",
    cause:
      "An identity comes from the caller's proxy, not from its ServiceAccount. A pod without a proxy, or one that skips this port, arrives in plaintext and matches no MeshTLSAuthentication. `check` and `validate` report it where an authorization names a ServiceAccount all of whose running pods are like that.",
    fix: "Inject the caller and restart it, or admit its network with a NetworkAuthentication.",
  },
  subjects: refusedGates,
  check(gate, evidence) {
    const { call, client, decision, policy } = gate;
    const unproxied = unproxiedCaller(call, evidence);
    const [pod] = call.caller.pods;
    const needingIdentity = decision.candidates.filter((candidate) => admitsAddress(candidate, client));
    if (!unproxied || !pod || needingIdentity.length === 0) return [];
    const identity = podIdentity(call.install, pod);
    const wouldAdmit = needingIdentity.find((candidate) => admitsIdentity(candidate, { ...client, identity }));
    const { why, evidence: seen, ...draft } = unproxied;
    const verdict = wouldAdmit
      ? `${authorizationLabel(wouldAdmit)} would admit it`
      : "it must also be added to an authorization";
    return [
      {
        ...draft,
        ...policyFault(gate, `${why}: it has no identity, which ${policyLabel(policy)} requires`, evidence),
        alternatives: present(wouldAdmit?.source, policy.server),
        evidence: [
          ...seen,
          { source: policyLabel(policy), detail: `as ${shortIdentity(call.install, identity)}, ${verdict}` },
        ],
      },
    ];
  },
  alone: eachOf(linkerdObjects(SERVERS), namedInVain),
});

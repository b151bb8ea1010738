import { attempt, MissingEvidence, NotChecked, unwrap } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { destinationProfile, outboundPolicy, PORTS, type Stream } from "../../evidence/linkerd/apis.js";
import { gap } from "../../evidence/observation.js";
import type { Query } from "../../evidence/query.js";
import { peerOf } from "../../mesh/kube/pods.js";
import { oldestFirst } from "../../mesh/kube/refs.js";
import { readyReplicas } from "../../mesh/linkerd/control-plane.js";
import type { Install } from "../../mesh/linkerd/install.js";
import { readOutboundPolicy } from "../../mesh/linkerd/outbound-served.js";
import { readProfile } from "../../mesh/linkerd/profile-served.js";
import { describeEnd, latest, needReply, type Served, servedInbound } from "../../mesh/linkerd/served.js";
import { hostPort } from "../../support/ip.js";
import type { Answers } from "./linkerd.js";

const nothing = (why: string): MissingEvidence => new MissingEvidence("destination", gap("unreachable", why));

/** Asks one replica, and the next only where that gives nothing. A user with no rights there gets no answers. */
export function liveAnswers(install: Install, evidence: Evidence): Answers {
  const ask = <T>(question: (replica: Pod) => Served<T>): T[] => {
    const replicas = attempt(() => readyReplicas(install, "destination", evidence));
    if (!replicas.ok && replicas.obstacle instanceof NotChecked) return [];
    let obstacle: unknown = nothing("no replica is ready");
    for (const replica of oldestFirst(unwrap(replicas))) {
      const answer = attempt(() => question(replica));
      if (!answer.ok) obstacle = answer.obstacle;
      else if (answer.value.value) return [answer.value.value];
      else obstacle = nothing(answer.value.end ? `it ended with ${describeEnd(answer.value.end)}` : "it sent nothing");
    }
    // Some roles may list the replicas and not forward a port to them.
    if (obstacle instanceof MissingEvidence && obstacle.gap.gap === "denied") return [];
    throw obstacle;
  };
  const read = <F, T>(query: Query<Stream<F>>, reader: (frame: F) => T): Served<T> =>
    latest(needReply(query, evidence), reader);
  return {
    profile: ({ service: { spec }, port, callerNamespace: namespace }) =>
      ask((replica) =>
        read(
          destinationProfile(peerOf(replica, PORTS.destination), hostPort(spec.clusterIP ?? "", port), { namespace }),
          readProfile,
        ),
      ),
    outbound: ({ service: { spec }, port, callerNamespace: namespace }) =>
      ask((replica) =>
        read(
          outboundPolicy(peerOf(replica, PORTS.policy), spec.clusterIP ?? "", port, { namespace }),
          readOutboundPolicy,
        ),
      ),
    inbound: (view) => ask((replica) => servedInbound(view, replica, evidence)),
    // Get is silent for an empty Service, so the slices are both quicker and surer.
    endpoints: () => [],
    callers: () => [],
  };
}

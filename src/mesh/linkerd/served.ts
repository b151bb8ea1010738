import { attempt, MissingEvidence, mapTogether, unwrap } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { destinationProfile, inboundPolicy, outboundPolicy, PORTS, type Stream } from "../../evidence/linkerd/apis.js";
import { gap } from "../../evidence/observation.js";
import type { Query, StreamEnd } from "../../evidence/query.js";
import { hostPort } from "../../support/ip.js";
import { peerOf } from "../kube/pods.js";
import { askerOf, type Call } from "./call.js";
import { readyReplicas } from "./control-plane.js";
import type { InboundPolicy } from "./inbound.js";
import type { PodPortView } from "./inbound-declared.js";
import { readInboundPolicy } from "./inbound-served.js";
import type { Install } from "./install.js";
import type { OutboundPolicy } from "./outbound.js";
import { readOutboundPolicy } from "./outbound-served.js";
import type { Profile } from "./profile.js";
import { readProfile } from "./profile-served.js";

// The second view: what one control plane replica serves to this caller.

/** Without `value` the replica sent nothing: it ended the stream, or with no `end` left it silent. */
export interface Served<T> {
  value?: T;
  end?: StreamEnd;
}

export function describeEnd({ code, message }: StreamEnd): string {
  return message ? `${code} (${message})` : code;
}

export function latest<F, T>({ frames, end }: Stream<F>, read: (frame: F) => T): Served<T> {
  const frame = frames.at(-1);
  return { value: frame && read(frame), end };
}

/** A unary call always ends, so silence there is a gap and no answer. */
export function needReply<F>(query: Query<Stream<F>>, evidence: Evidence): Stream<F> {
  const stream = evidence.need(query);
  if (stream.frames.length > 0 || stream.end) return stream;
  throw new MissingEvidence(query.what, gap("timeout", "it took the request and did not reply", { peer: "mute" }));
}

/** The host that the caller's proxy asks about: the address that was dialled, or for an ingress the name. */
function askedHost({ destination, byName, host }: Call): string {
  return (destination.type === "service" && !byName && destination.service.spec.clusterIP) || host;
}

export function servedProfile(call: Call, replica: Pod, evidence: Evidence, expectSilence = false): Served<Profile> {
  const query = destinationProfile(
    peerOf(replica, PORTS.destination),
    hostPort(askedHost(call), call.port),
    askerOf(call.caller),
    expectSilence,
  );
  return latest(evidence.need(query), readProfile);
}

export function servedOutbound(
  call: Call,
  replica: Pod,
  evidence: Evidence,
  host = askedHost(call),
): Served<OutboundPolicy> {
  return latest(
    needReply(outboundPolicy(peerOf(replica, PORTS.policy), host, call.port, askerOf(call.caller)), evidence),
    readOutboundPolicy,
  );
}

export function servedInbound({ pod, port }: PodPortView, replica: Pod, evidence: Evidence): Served<InboundPolicy> {
  const stream = needReply(inboundPolicy(peerOf(replica, PORTS.policy), peerOf(pod, port)), evidence);
  return latest(stream, (frame) => readInboundPolicy(frame, pod.metadata.namespace));
}

/** The first replica's answer that has a value. Throws only if no replica could be asked. */
export function firstServed<T>(install: Install, ask: (replica: Pod) => Served<T>, evidence: Evidence): T | undefined {
  const answers = mapTogether(readyReplicas(install, "destination", evidence), (replica) =>
    attempt(() => ask(replica)),
  );
  const [first] = answers;
  if (first && !answers.some(({ ok }) => ok)) unwrap(first);
  return answers.flatMap((answer) => (answer.ok ? (answer.value.value ?? []) : []))[0];
}

/**
 * The model follows the declared objects, since only they name a culprit, and the drift rules hold every replica's
 * stream to that model. Where the objects cannot be read, a stream stands in for them.
 */
export function declaredOrServed<T>(
  install: Install,
  declared: () => T,
  ask: (replica: Pod) => Served<T>,
  evidence: Evidence,
): T {
  const fromObjects = attempt(declared);
  if (fromObjects.ok) return fromObjects.value;
  const fromStream = attempt(() => firstServed(install, ask, evidence));
  return (fromStream.ok ? fromStream.value : undefined) ?? unwrap(fromObjects);
}

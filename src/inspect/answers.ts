import { type JsonValue, type Message, toJson } from "@bufbuild/protobuf";
import { attempt, flatMapTogether, MissingEvidence, type Obstacle } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import { destinationGet } from "../evidence/linkerd/apis.js";
import { gap } from "../evidence/observation.js";
import { type Peer, peerName } from "../evidence/query.js";
import { needReply } from "../mesh/linkerd/served.js";
import { type Ending, endingOf } from "./endings.js";
import type { Replica } from "./setting.js";
import type { Topic } from "./topics.js";

/** What one replica said. Without `value` and `end` it left the stream silent, or with `obstacle` could not be asked. */
export interface Reply<T> {
  replica: string;
  value?: T;
  end?: Ending;
  obstacle?: Obstacle;
  /** The frames in protobuf's JSON form, worked out only if they are printed. */
  frames?: { toJSON(): JsonValue[] };
}

/** A hung replica is as silent as an empty Service. One that works refuses a malformed name at once. */
export function needSignOfLife(peer: Peer, evidence: Evidence): void {
  const query = destinationGet(peer, "meshdx", { namespace: "default" });
  if (evidence.need(query).end) return;
  const detail = `${peerName(peer)} takes requests and answers none, so it is hung`;
  throw new MissingEvidence(query.what, gap("timeout", detail, { peer: "mute" }));
}

function replyOf<F extends Message, T>(
  topic: Topic<F, T>,
  peer: Peer,
  expectSilence: boolean,
  evidence: Evidence,
): Omit<Reply<T>, "replica"> {
  const query = topic.query(peer, expectSilence ? "expect-silence" : undefined);
  const isUnary = topic.controller === "policy";
  const { frames, end } = isUnary ? needReply(query, evidence) : evidence.need(query);
  const last = frames.at(-1);
  if (!last && !end) needSignOfLife(peer, evidence);
  return {
    value: last && topic.read(last, frames),
    end: end && !(isUnary && last && end.code === "OK") ? endingOf(topic.api, end) : undefined,
    frames: { toJSON: () => frames.map((frame) => toJson(topic.schema, frame, { useProtoFieldName: true })) },
  };
}

/** Asks side by side each replica that has the topic's controller. */
export function repliesOf<F extends Message, T>(
  topic: Topic<F, T>,
  replicas: readonly Replica[],
  expectSilence: boolean,
  evidence: Evidence,
): Reply<T>[] {
  return flatMapTogether(replicas, ({ name, [topic.controller]: peer }): Reply<T>[] => {
    if (!peer) return [];
    const replica = "address" in peer ? peer.address : name;
    const reply = attempt(() => replyOf(topic, peer, expectSilence, evidence));
    return [reply.ok ? { replica, ...reply.value } : { replica, obstacle: reply.obstacle }];
  });
}

/** How `served` differs from `expected`. */
export function differencesFrom(expected: readonly string[], served: readonly string[]): string[] {
  const [wanted, given] = [new Set(expected), new Set(served)];
  return [
    ...served.filter((fact) => !wanted.has(fact)).map((fact) => `serves ${fact}`),
    ...expected.filter((fact) => !given.has(fact)).map((fact) => `lacks ${fact}`),
  ];
}

/** For each list, how it differs from the commonest one. */
export function dissent(lists: readonly (readonly string[])[]): string[][] {
  const keys = lists.map((facts) => facts.toSorted().join("\n"));
  const votes = keys.map((key) => keys.filter((other) => other === key).length);
  const commonest = lists[votes.indexOf(Math.max(...votes))] ?? [];
  return lists.map((facts) => differencesFrom(commonest, facts));
}

import type { Message } from "@bufbuild/protobuf";
import { toUnknown } from "../diagnosis/obstacles.js";
import { type Attempt, attempt } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import { groupBy } from "../support/collections.js";
import { Unmodelled } from "../support/errors.js";
import { listOf } from "../support/text.js";
import { differencesFrom, dissent, type Reply, repliesOf } from "./answers.js";
import { remarkOnEnding } from "./endings.js";
import type { Setting } from "./setting.js";
import type { Topic } from "./topics.js";

/** What some replicas, alike, serve. */
export interface Answer<T> extends Pick<Reply<T>, "value" | "end" | "frames"> {
  replicas: string[];
  state: "answered" | "silent" | "ended" | "unknown";
  /** Why the state is unknown. */
  why?: string;
  /** From the declared objects, or failing that from the other replicas. Each was seen twice, a window apart. */
  differences: string[];
}

/** What the declared objects say that a replica should serve. */
export interface Expectation<T, D> {
  declared: D;
  /** Absent when the objects give no answer to compare with. */
  facts?: string[];
  /** The same facts of a served value. */
  factsOf(value: T): string[];
  silence?: boolean;
}

export interface Survey<T, D> {
  answers: Answer<T>[];
  declared?: D;
  /** The sample that both were read from. */
  evidence: Evidence;
}

interface Sample<T, D> {
  expectation: Attempt<Expectation<T, D> | undefined>;
  replies: (Reply<T> & { differences: string[] })[];
  isFromDeclared: boolean;
  evidence: Evidence;
}

type Expect<T, D> = (evidence: Evidence) => Expectation<T, D> | undefined;

function sampleOf<F extends Message, T, D>(topic: Topic<F, T>, expect: Expect<T, D>, setting: Setting): Sample<T, D> {
  const { evidence, replicas } = setting;
  const expectation = attempt(() => expect(evidence));
  const expected = expectation.ok ? expectation.value : undefined;
  const replies = repliesOf(topic, replicas, expected?.silence === true, evidence);
  // Only for Get does silence stand for something, the empty set.
  const comparable = replies.filter(({ obstacle, end, value }) => !obstacle && !end && (value || topic.api === "Get"));
  const fromDeclared = comparable.map(({ value }) =>
    expected?.facts ? differencesFrom(expected.facts, value ? expected.factsOf(value) : []) : [],
  );
  const isFromDeclared = fromDeclared.some((differences) => differences.length > 0);
  const found = isFromDeclared
    ? fromDeclared
    : dissent(comparable.map(({ value }) => (value ? topic.facts(value) : [])));
  const marked = replies.map((reply) => ({ ...reply, differences: found[comparable.indexOf(reply)] ?? [] }));
  return { expectation, replies: marked, isFromDeclared, evidence };
}

/** Views that disagree are asked again, and only what differs both times counts, so a rollout raises nothing. */
function settled<F extends Message, T, D>(topic: Topic<F, T>, expect: Expect<T, D>, setting: Setting): Sample<T, D> {
  const first = sampleOf(topic, expect, setting);
  if (first.replies.every(({ differences }) => differences.length === 0)) return first;
  const second = sampleOf(topic, expect, { ...setting, evidence: setting.evidence.later() });
  for (const [index, reply] of second.replies.entries()) {
    const earlier = new Set(first.replies[index]?.differences);
    const lasting = reply.differences.filter((difference) => earlier.has(difference));
    if (lasting.length < reply.differences.length)
      setting.remarks.notes.push(`${topic.subject} changed between two samples; this is the second.`);
    reply.differences = lasting;
  }
  return second;
}

/** Asks every replica, compares them with each other and with `expect`, and remarks on statuses, gaps and differences. */
export function survey<F extends Message, T, D>(
  topic: Topic<F, T>,
  expect: Expect<T, D>,
  setting: Setting,
): Survey<T, D> {
  const { remarks } = setting;
  const { expectation, replies, isFromDeclared, evidence } = settled(topic, expect, setting);
  if (!expectation.ok && expectation.obstacle instanceof Unmodelled)
    remarks.notes.push(`${topic.subject} was not compared with the declared objects: ${expectation.obstacle.message}.`);
  else if (!expectation.ok) remarks.obstacle(expectation.obstacle);
  for (const { obstacle } of replies) if (obstacle) remarks.obstacle(obstacle);

  const alike = groupBy(replies, ({ value, end, obstacle, replica, differences }) =>
    JSON.stringify([value && topic.facts(value).toSorted(), end, obstacle && replica, differences.toSorted()]),
  );
  const answers = [...alike.values()].map((group): Answer<T> => {
    const { value, end, obstacle, differences, frames } = group[0];
    const replicas = group.map(({ replica }) => replica);
    const stream = `${topic.api} ${topic.subject} on ${listOf(replicas)}`;
    if (end) remarkOnEnding(stream, end, remarks);
    if (differences.length > 0) {
      remarks.problem(
        "differs",
        `${stream} differs from ${isFromDeclared ? "the declared objects" : "another replica"}: it ${listOf(differences, 3)}.`,
        "A replica that is cut off from the API server stays ready. Read its log, and restart it if this lasts.",
      );
    }
    const state = obstacle ? "unknown" : end ? "ended" : value ? "answered" : "silent";
    return { replicas, state, why: obstacle && toUnknown(obstacle).why, value, end, differences, frames };
  });
  return { answers, declared: expectation.ok ? expectation.value?.declared : undefined, evidence };
}

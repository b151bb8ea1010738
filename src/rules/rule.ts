import { type Attempt, attempt, flatMapTogether, mapTogether, type Obstacle, Pending } from "../evidence/attempt.js";
import { derived, type Evidence } from "../evidence/evidence.js";
import type { KubeObject } from "../evidence/kube-objects.js";
import { list, type Resource } from "../evidence/kube-queries.js";
import type { Question } from "../evidence/question.js";
import type { ObjectRef } from "../mesh/kube/refs.js";
import { fullName, refOf } from "../mesh/kube/refs.js";
import type { ServiceName } from "../mesh/kube/services.js";
import { messageOf, Unmodelled } from "../support/errors.js";

export const AXES = ["write", "behavior", "policy", "nack", "identity"] as const;
export type Axis = (typeof AXES)[number];

export type StreamName = "get" | "get-profile" | "outbound" | "inbound" | "lds" | "rds" | "cds" | "eds" | "sds";

/** Positions on a call's path, in order. */
export const STAGES = ["control-plane", "caller", "route", "endpoints", "server"] as const;

/** In order of rank. The question decides which are errors. */
export const EFFECTS = ["fails", "rejected", "inert", "later"] as const;
export type Effect = (typeof EFFECTS)[number];

export interface EvidenceLine {
  source: string;
  detail: string;
}

/** What a program wants to know of a NACK, whether it was seen or is predicted. */
export interface RejectionFacts {
  /** Envoy's own words, whole. Absent for a prediction. */
  text?: string;
  resources?: string[];
  /** One resource, the whole response that holds it, or, for a bootstrap, the start of Envoy. */
  loses?: "resource" | "response" | "start";
  proxies?: string[];
  restartSafe?: boolean;
}

/** What a rule says. The runner adds the rule's id, the severity and the command. */
export interface Draft {
  /** The object to edit. */
  culprit: ObjectRef;
  alternatives?: ObjectRef[];
  /** What happens to traffic, in one sentence. */
  message: string;
  effect: Effect;
  /** The statuses that a proxy gives the caller because of this. */
  seenAs?: readonly string[];
  /** The application's failure reaches the caller because of this, as when it is not retried. */
  exposesFailure?: boolean;
  /** Harmless so far, and yet able to be the cause of an error: it then takes that error's severity. */
  causesErrors?: boolean;
  /** On the write axis: the mesh whose own rules may explain it, by their ids' prefix. Otherwise none may. */
  partOf?: string;
  /** What it can explain, where that is less than all that its subject covers. */
  scopes?: string[];
  /** The user gave this config to be judged, so that it has no effect is an error. */
  isAskedFor?: boolean;
  /** It says that some object does not exist, which files alone cannot show. */
  restsOnAbsence?: boolean;
  /** The Service whose diagnosis shows more, for a finding that no call led to. */
  about?: ServiceName;
  stream?: StreamName;
  rejection?: RejectionFacts;
  evidence: EvidenceLine[];
  help: string;
  /** Arguments for kubectl, in the culprit's namespace, where editing the culprit is not the next step. */
  kubectl?: string[];
}

export interface Subject {
  /** A finding nests under another only if one's scope starts with the other's. "" is the whole mesh. */
  scope: string;
}

/** A subject that cannot be found for lack of evidence stays in the list, so that it is reported. */
export interface Subjects<S, Q = Question> {
  find(question: Q, evidence: Evidence): Attempt<S>[];
}

export interface RuleInfo {
  /** A promise: scripts are written against it. */
  id: string;
  axis: Axis;
  stage: (typeof STAGES)[number];
  stream?: StreamName;
  views: readonly ("declared" | "served" | "held")[];
  /** The ids of the rules whose findings are this one's symptoms. */
  explains?: readonly string[];
  /** A change that is still on its way looks like this too, so a gate waits before it counts the finding. */
  isOfTransit?: true;
  page: { title: string; cause: string; fix: string };
}

export interface RuleDefinition<S extends Subject, Q> extends RuleInfo {
  subjects: Subjects<S, Q>;
  check(subject: S, evidence: Evidence): Draft[];
  alone?: Runner<Shelf>;
}

export type Outcome = { scope: string; drafts: Draft[] } | { scope?: string; obstacle: Obstacle };

export type Runner<Q> = (question: Q, evidence: Evidence) => Outcome[];

/** The objects of one namespace, to be judged with no call and no proxy. */
export interface Shelf {
  namespace: string;
  /** Whether an object of that namespace is in scope. Any object may be read as context. */
  includes(object: KubeObject): boolean;
  /** Some are only about to be applied, so what a proxy would make of them has to be predicted. */
  isProposed: boolean;
  meshNamespace?: string;
}

export interface Rule<Q = Question> extends RuleInfo {
  run: Runner<Q>;
  /** The same fault, found from the objects alone. That reaches what lies on no call's path, or is not applied yet. */
  alone?: Runner<Shelf>;
}

/** Like `attempt`, and a step that throws by mistake is unknown too, and is shown as our bug. */
export function guarded<T>(what: string, step: () => T): Attempt<T> {
  try {
    return attempt(step);
  } catch (thrown) {
    if (thrown instanceof Pending) throw thrown;
    const help = "Please report it, with a recording made by --save.";
    return { ok: false, obstacle: new Unmodelled(`bug ${what}`, `meshdx failed here: ${messageOf(thrown)}`, help) };
  }
}

export function eachOf<S extends Subject, Q extends object>(
  subjects: Subjects<S, Q>,
  check: (subject: S, evidence: Evidence) => Draft[],
  id = "objects",
): Runner<Q> {
  // A rule that has finished is not run again while others still wait for answers.
  return derived((question: Q, evidence): Outcome[] => {
    // A sweep's later looks read even the lists anew, and may find the time up.
    const found = attempt(() => subjects.find(question, evidence));
    return mapTogether(found.ok ? found.value : [found], (subject): Outcome => {
      if (!subject.ok) return { obstacle: subject.obstacle };
      const { scope } = subject.value;
      const result = guarded(id, () => check(subject.value, evidence));
      return result.ok ? { scope, drafts: result.value } : { scope, obstacle: result.obstacle };
    });
  });
}

export function defineRule<S extends Subject, Q extends object>({
  subjects,
  check,
  ...info
}: RuleDefinition<S, Q>): Rule<Q> {
  return { ...info, run: eachOf(subjects, check, info.id) };
}

/** A rule about objects that no call leads to. */
export function defineObjectRule<S extends Subject>({ subjects, check, ...info }: RuleDefinition<S, Shelf>): Rule {
  return { ...info, run: () => [], alone: eachOf(subjects, check, info.id) };
}

export const shelves: Subjects<Shelf, Shelf> = { find: (shelf) => [{ ok: true, value: shelf }] };

/** The objects of these kinds that are in scope. */
export function objectsOf<T extends KubeObject>(
  ...resources: readonly Resource<T>[]
): Subjects<Subject & { object: T; shelf: Shelf }, Shelf> {
  return anyOf(
    ...resources.map((resource) =>
      expand(shelves, (shelf, evidence) =>
        evidence
          .need(list(resource, shelf.namespace))
          .filter((object) => shelf.includes(object))
          .map((object) => ({ scope: `object ${fullName(refOf(object))}/`, object, shelf })),
      ),
    ),
  );
}

/** The subjects that each of `parents` leads to. */
export function expand<P, S, Q extends object>(
  parents: Subjects<P, Q>,
  children: (parent: P, evidence: Evidence) => S[],
): Subjects<S, Q> {
  const find = derived((question: Q, evidence) =>
    flatMapTogether(parents.find(question, evidence), (parent): Attempt<S>[] => {
      const found = parent.ok ? guarded("model", () => children(parent.value, evidence)) : parent;
      return found.ok ? found.value.map((value) => ({ ok: true, value })) : [found];
    }),
  );
  return { find };
}

export function only<S, Q extends object>(
  subjects: Subjects<S, Q>,
  test: (subject: S, evidence: Evidence) => boolean,
): Subjects<S, Q> {
  return expand(subjects, (subject, evidence) => (test(subject, evidence) ? [subject] : []));
}

export function anyOf<S, Q>(...kinds: Subjects<S, Q>[]): Subjects<S, Q> {
  return { find: (question, evidence) => flatMapTogether(kinds, (subjects) => subjects.find(question, evidence)) };
}

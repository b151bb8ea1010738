import { isRecord } from "../support/collections.js";
import { isChange } from "./change-shape.js";
import type { Resource } from "./envoy/resources.js";
import type { Change } from "./manifest.js";
import type { CallTarget, WorkloadName } from "./question.js";
import { absentOr, callShape, listOfEach, oneOf, shape, text, workloadShape } from "./question-shape.js";
import type { Sweep } from "./sweep.js";
import { type Watch, watchShape } from "./watch.js";

/** What should come of one call. Only what is given is asserted. */
export interface Expectation {
  name: string;
  file: string;
  line?: number;
  target: CallTarget;
  from?: WorkloadName;
  namespace: string;
  /** Outside a mesh, the listener that the URL's port is mapped to. */
  listener?: string;
  /** Every backend that gets a share of it. A share is from 0 to 1. */
  backends?: { name: string; share?: number }[];
  allowed?: boolean;
  /** 0 for none. */
  timeoutMs?: number;
  retries?: number | boolean;
}

/** What was wrong before the change. */
export interface Baseline {
  name: string;
  /** `key` is the rule and the object. */
  errors: { key: string; rule: string; label: string }[];
  unknowns: string[];
}

/** One reading of a replica's counters, taken at some time between `from` and `to`, in Unix milliseconds. */
export interface PushReading {
  from: number;
  to: number;
  events: number;
  pushes: number;
}

/** One object's write, as a control plane's cache would show it. */
export interface Write {
  group: string;
  kind: string;
  namespace: string;
  name: string;
  /** Absent for a deletion. A Service has a resourceVersion in place of a generation. */
  revision?: { created: string; number: number };
}

/** What earlier rounds saw, and the next one builds on. */
export interface Memory {
  /** From the first round that found the files in the cluster. */
  written?: { at: number; writes: Write[] };
  /** By replica, since it has had those writes. */
  readings: Record<string, PushReading[]>;
  /** By proxy or replica, what it has lacked in every comparison so far. */
  lacking: Record<string, string[]>;
}

/** One round of `gate`. Its recording replays to the report of that round. */
export interface Gate {
  watch: Watch;
  change?: Change;
  /** What the files hold, for Envoys outside a mesh. */
  resources?: Resource[];
  absent: boolean;
  canary?: Sweep["selector"];
  waitsForDrain: boolean;
  expectations: Expectation[];
  baseline?: Baseline;
  memory: Memory;
}

const flag = oneOf(true, false);

const gateShape = shape({
  watch: watchShape,
  change: absentOr(isChange),
  resources: absentOr(listOfEach(shape({ type: text, name: text, body: isRecord }))),
  absent: flag,
  canary: absentOr(shape({ text, matchExpressions: listOfEach(isRecord) })),
  waitsForDrain: flag,
  expectations: listOfEach(
    shape({ name: text, file: text, target: callShape, from: absentOr(workloadShape), namespace: text }),
  ),
  baseline: absentOr(
    shape({
      name: text,
      errors: listOfEach(shape({ key: text, rule: text, label: text })),
      unknowns: listOfEach(text),
    }),
  ),
  memory: shape({ written: absentOr(shape({ writes: listOfEach(isRecord) })), readings: isRecord, lacking: isRecord }),
});

export const isGate = (value: unknown): value is Gate => gateShape(value);

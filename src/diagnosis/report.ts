import type { ObjectRef } from "../mesh/kube/refs.js";
import type { Axis, EvidenceLine, RejectionFacts, StreamName } from "../rules/rule.js";

// The report that every judging command prints. schema/report.schema.json publishes it; its fields are a promise.

export type Verdict = "healthy" | "unhealthy" | "unknown";
export type Severity = "error" | "warning";

export interface Finding {
  rule: string;
  axis: Axis;
  stream?: StreamName;
  severity: Severity;
  message: string;
  culprit: ObjectRef;
  alternatives: ObjectRef[];
  evidence: EvidenceLine[];
  rejection?: RejectionFacts;
  help: string;
  /** The next step, safe to paste into a shell. */
  command?: string;
  /** In a sweep, the command that shows more. */
  diagnose?: string;
  /** In a sweep, all that this one cause was found in, by their full names. `pods` are those of the workloads. */
  affects?: { culprits: string[]; services: string[]; workloads: string[]; pods: number };
  /** Symptoms of this finding. */
  explains: Finding[];
  /** Rules that could have named a deeper cause and lacked evidence. */
  uncheckedCauses: string[];
}

export interface Unknown {
  what: string;
  why: string;
  help: string;
}

export interface AxisResult {
  status: "ok" | "error" | "warning" | "unknown" | "not-checked";
  detail: string;
}

export type PathState = "ok" | "broken" | "unknown";

export interface PathLeg {
  backend: string;
  /** Of the route's calls, from 0 to 1. */
  share: number;
  endpoints: string;
  policy?: string;
  state: PathState;
}

export interface PathRoute {
  route: string;
  legs: PathLeg[];
  /** How the call ends where it reaches no backend. */
  outcome?: string;
  state: PathState;
}

/** How a share of such calls ends at one Envoy. */
export interface Prediction {
  /** Envoy passes it to `cluster`, answers it with `status`, or closes the connection. */
  outcome: "forwarded" | "answered" | "reset" | "unknown";
  share: number;
  status?: number;
  /** The response flag in its access log. */
  flag?: string;
  cluster?: string;
}

export interface CallPath {
  caller: string;
  target: string;
  routes: PathRoute[];
  /** The config in force, the timeout, and whether and why the call is retried. */
  facts: string[];
  predictions?: Prediction[];
}

export interface RuleResult {
  rule: string;
  axis: Axis;
  status: AxisResult["status"];
  /** The names of the unknowns that it met. */
  unknowns: string[];
}

/** What a sweep covered, and what it found. */
export interface Summary {
  meshes: string[];
  namespaces: string[];
  /** Every namespace was looked in, though only those with a mesh are listed. */
  isEverywhere: boolean;
  services: number;
  workloads: number;
  pods: number;
  /** Routes, policies and the mesh's other kinds. */
  objects: number;
  errors: number;
  warnings: number;
  /** Those that had something to look at. */
  rules: RuleResult[];
}

/** A line of --ignore-file. */
export interface IgnoreLine {
  file: string;
  line: number;
  entry: string;
  reason: string;
  /** How many findings it let pass. */
  findings: number;
  /** A sweep covered what it names, and found nothing for it. */
  isUnused: boolean;
}

/** What came of one call of `gate --expect`. */
export interface ExpectationResult {
  name: string;
  status: "met" | "unmet" | "unknown";
  detail: string;
}

/** One of the things that `guard` watches. "over" is past its threshold, and not yet for long enough. */
export interface Signal {
  name: "nacks" | "drift" | "endpoints" | "denials" | "errors";
  value: string;
  limit: string;
  state: "ok" | "over" | "breach" | "unknown";
}

export interface GuardResult {
  samples: number;
  /** As of the last sample. */
  signals: Signal[];
  /** After a breach. Without a `version`, `why` says why there is none to go back to. */
  rollback?: { version?: string; why: string; command?: string };
}

export interface Report {
  schemaVersion: 1;
  verdict: Verdict;
  /** What was asked, in words. */
  subject: string;
  source: { type: "live" | "recording" | "files"; capturedAt: string; context: string };
  answeredBy?: "proxy" | "application" | "undetermined";
  answeredByEvidence?: string[];
  summary?: Summary;
  expectations?: ExpectationResult[];
  guard?: GuardResult;
  paths: CallPath[];
  /** Root causes, the likeliest explanation first. */
  findings: Finding[];
  unknowns: Unknown[];
  /** Views that do not apply or that this user cannot have. They do not affect the verdict. */
  notChecked: Omit<Unknown, "help">[];
  notes: string[];
  ignored: { findings: number; unknowns: number; lines?: IgnoreLine[] };
  axes: Record<Axis, AxisResult>;
}

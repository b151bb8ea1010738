import type { GrpcCode } from "../support/grpc-codes.js";
import type { Change } from "./manifest.js";
import type { NameValue } from "./redactor.js";

export const WORKLOAD_KINDS = ["Deployment", "StatefulSet", "DaemonSet", "Job", "Pod"] as const;
export type WorkloadKind = (typeof WORKLOAD_KINDS)[number];

export interface WorkloadName {
  kind: WorkloadKind;
  namespace: string;
  name: string;
}

export type CallProtocol = "http" | "grpc" | "tcp";

export interface CallTarget {
  type: "call";
  /** https:// is "tcp": the proxy cannot see inside the application's own TLS. */
  protocol: CallProtocol;
  scheme: string;
  host: string;
  port: number;
  method: string;
  path: string;
  query: NameValue[];
  headers: NameValue[];
  /** The path and query as they go on the wire, which is how Envoy matches them. Absent when plain. */
  spelling?: string;
  cookies?: NameValue[];
}

export interface ServiceTarget {
  type: "service";
  namespace: string;
  name: string;
  /** A number or a port's name; every port when absent. */
  port?: number | string;
}

/** The workloads whose Envoys a sweep reads, by their full names. */
export interface Seats extends Pick<Question, "maxPods" | "meshNamespace"> {
  workloads: ReadonlySet<string>;
  /** The one that is set against what istiod serves, even with no sign of trouble. */
  compared?: string;
}

/**
 * A share of a sweep, small enough to be looked at in a moment. It holds names, since a second look finds other objects.
 * One that lists nothing stands for the namespace as a whole, and its control plane. It is never stored.
 */
export interface Part {
  type: "part";
  namespace: string;
  /** NAME, or NAME.NAMESPACE for one elsewhere that is surveyed as a caller here would see it. */
  services: readonly string[];
  /** By their full names, as are `routes`. */
  workloads: readonly string[];
  /** Those that are bound to a gateway. */
  routes: readonly string[];
  seats?: Seats;
}

export const isWholeNamespace = ({ services, workloads, routes }: Part): boolean =>
  services.length + workloads.length + routes.length === 0;

export type Target = CallTarget | ServiceTarget | ({ type: "workload" } & WorkloadName) | Part;

/** What the caller saw. */
export type Status =
  | { type: "http"; code: number }
  | { type: "grpc"; code: GrpcCode }
  | { type: "reset" }
  | { type: "timeout" }
  | { type: "envoy-flag"; flag: string };

/** What the user asked, with credentials already replaced by digests. It is stored in the recording. */
export interface Question {
  target: Target;
  from?: WorkloadName;
  /** The caller's namespace. */
  namespace: string;
  status?: Status;
  maxPods: number;
  mesh?: "linkerd" | "istio";
  meshNamespace?: string;
  /** Set when the user chose one, so that suggested commands go to the same cluster. */
  context?: string;
  /** The files of `diagnose -f`. */
  change?: Change;
}

import type { Attempt, Obstacle } from "../../evidence/attempt.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { CallTarget, Part, Status } from "../../evidence/question.js";
import { splitHostPort } from "../../support/ip.js";
import type { Destination } from "../kube/dns.js";
import type { ObjectRef } from "../kube/refs.js";
import type { CallingWorkload } from "../kube/workloads.js";
import type { Install } from "./control-plane.js";
import { serviceHost } from "./declared.js";
import type { Panel } from "./panel.js";

export interface Caller {
  label: string;
  ref?: ObjectRef;
  namespace: string;
  /** The sampled pods, ready or not. */
  pods: Pod[];
  podCount: number;
  /** No --from was given and there are several possible callers, so one of them stands in. */
  isAssumed: boolean;
  /** Why a call from outside has no pods here: its gateway may not be read. */
  obstacle?: Obstacle;
}

/** A Service in a namespace that the user may not read. The caller's proxy still knows it. */
export interface Unreadable {
  type: "unreadable";
  host: string;
  obstacle: Obstacle;
}

export interface Call {
  /** Findings nest only where one subject's scope starts with the other's. */
  scope: string;
  /** The user typed it, the caller's counters show it, or it stands for any call to a Service's port. */
  origin: "named" | "observed" | "survey";
  install: Install;
  caller: Caller;
  /** What was dialled, for messages. */
  label: string;
  /** For a call that was not named, a plain GET that stands for all. */
  target: CallTarget;
  destination: Destination | Unreadable;
  /** The call comes from outside, and `caller` is the gateway where it enters. */
  entersAtCaller: boolean;
  /** Set in a sweep, which reads only some proxies. */
  panel?: Panel;
  status?: Status;
  maxPods: number;
  /** The namespaces whose objects bear on it most, for a user who cannot read them all. */
  namespaces: string[];
}

/** The calls that a question stands for. One that lacks evidence does not hold up the others. */
export interface Plan {
  install: Install;
  maxPods: number;
  calls: Attempt<Call>[];
  /** The workload that is itself the target. */
  workload?: CallingWorkload;
  /** Set for a part of a sweep. */
  swept?: { part: Part; workloads: CallingWorkload[]; panel: Panel };
  /** Set when no --from was given. */
  assumedCaller?: string;
}

export const hostOf = ({ destination, install, target }: Call): string =>
  "service" in destination
    ? serviceHost(destination.service, install)
    : "host" in destination
      ? destination.host
      : target.host;

/** The host that routes are matched by, without its port. */
export function hostHeaderOf({ headers, host }: CallTarget): string {
  return splitHostPort(headers.find(([name]) => name === "host")?.[1] ?? host).host.toLowerCase();
}

export const isRead = (pod: Pod, { panel }: Pick<Call, "panel">): boolean => panel?.reads(pod) ?? true;

export const isCompared = (pod: Pod, { panel }: Call): boolean => panel?.compares(pod) ?? true;

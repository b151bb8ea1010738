import type { Pod } from "../../evidence/kube-objects.js";
import type { Asker } from "../../evidence/linkerd/apis.js";
import type { CallProtocol, Status } from "../../evidence/question.js";
import type { Destination } from "../kube/dns.js";
import type { ObjectRef } from "../kube/refs.js";
import type { Install } from "./install.js";
import type { HttpRequest } from "./request-match.js";

/** Pods of one workload that the mesh treats alike on this call. Without pods, it is an assumed, meshed caller. */
export interface Caller {
  label: string;
  ref?: ObjectRef;
  namespace: string;
  pods: Pod[];
  /** Of the whole workload, sampled or not. */
  podCount: number;
  node?: string;
  /** The call passes through the caller's proxy: it has one, and does not skip this port. */
  proxied: boolean;
  ingressMode: boolean;
  /** Absent unless proxied. */
  identity?: string;
}

export interface Call {
  /** Findings nest only where one subject's scope starts with the other's. */
  scope: string;
  /** The user typed it, the caller's metrics show it, or it stands for any call to a Service's port. */
  origin: "named" | "observed" | "survey";
  /** It is one of many in a sweep, where nobody has said that it should succeed. */
  isSwept?: boolean;
  install: Install;
  caller: Caller;
  /** What was dialled, for messages. */
  label: string;
  host: string;
  port: number;
  destination: Destination;
  /** Absent when no call is named. */
  protocol?: CallProtocol;
  /** The caller speaks HTTP/2, as gRPC always does. */
  http2: boolean;
  /** Absent for TCP, and when no call is named. */
  request?: HttpRequest;
  /** An ingress-mode proxy that was given l5d-dst-override asks by name, where a sidecar asks by address. */
  byName: boolean;
  status?: Status;
  maxPods: number;
}

export function askerOf({ namespace, pods, node }: Caller): Asker {
  return { namespace, pod: pods[0]?.metadata.name, node };
}

/** A sweep asks the replicas about each Service once, and not again for each of its callers. */
export const asksReplicas = ({ isSwept, origin }: Call): boolean => !isSwept || origin === "survey";

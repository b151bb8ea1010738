import type { Verdict } from "../diagnosis/report.js";
import type { Labels } from "../evidence/kube-objects.js";
import type { Watch } from "../evidence/watch.js";
import type { ObjectRef } from "../mesh/kube/refs.js";
import type { Content } from "./content/content.js";
import type { SourceObject } from "./sources.js";

/** An error that a look found, in terms that outlast a rollout. */
export interface KnownError {
  rule: string;
  culprit: ObjectRef;
  message: string;
}

/** Where a share of some calls is sent: a Service or a subset of one, or outside a mesh a cluster. */
export interface Backend {
  /** As "web-v2.shop", "web.shop subset v2", or the cluster's name. */
  name: string;
  /** What is dialled to get there. */
  entrance: string;
  /** Of the entrance's calls, with each of its rules counting the same. */
  share: number;
  /** A route names it, where otherwise it is only a Service that exists. */
  isRouted: boolean;
  service?: { namespace: string; name: string; subset?: Labels };
}

export interface Health {
  healthy: number;
  /** What Kubernetes, or outside a mesh the server, wants there to be. */
  wanted: number;
}

/** One state of a scope, as `history` keeps it. Its fields are a stored format. */
export interface Version {
  id: string;
  recordedAt: string;
  by: "history" | "gate" | "guard";
  note?: string;
  /** The kubeconfig context. Empty outside a mesh. */
  context: string;
  /** `scopeOf(watch)`. */
  scope: string;
  watch: Watch;
  verdict: Verdict;
  /** No proxy had rejected it, and every one that was read held what is served. */
  isAccepted: boolean;
  errors: KnownError[];
  /** The names of its unknowns. */
  unknowns: string[];
  backends: (Backend & { health?: Health })[];
  /** Outside a mesh there are none, and `content` holds the served resources whole. */
  objects: SourceObject[];
  content: Content;
}

import { onceFor, remembered } from "../support/collections.js";
import type { KubeObject } from "./kube-objects.js";
import { keepObject, keepPod, keepService, keepSlice, keepWorkload, type RawObject } from "./kube-redaction.js";
import type { Query } from "./query.js";
import type { Redactor } from "./redactor.js";

export interface Resource<T> {
  /** Empty for the core group. */
  group: string;
  plural: string;
  /** Newest first. */
  versions: readonly string[];
  keep(raw: RawObject, redactor: Redactor): T;
}

interface RawList {
  apiVersion: string;
  kind: string;
  items: RawObject[] | null;
}

export const ALL_NAMESPACES = "*";

export const resourceName = ({ plural, group }: Resource<unknown>): string => (group ? `${plural}.${group}` : plural);

function pathsOf({ group, versions, plural }: Resource<unknown>, namespace: string, suffix: string): string[] {
  const scope = namespace === ALL_NAMESPACES ? "" : `/namespaces/${encodeURIComponent(namespace)}`;
  return versions.map((version) => `${group ? `/apis/${group}` : "/api"}/${version}${scope}/${plural}${suffix}`);
}

type Selector = { labelSelector: string } | { fieldSelector: string };

function listQuery<T>(resource: Resource<T>, namespace: string, selector: Partial<Selector> = {}): Query<T[]> {
  const parameters = new URLSearchParams(selector).toString();
  const name = [resourceName(resource), namespace, ...Object.values(selector)].join(" ");
  return {
    key: `list ${name}`,
    what: name,
    request: { probe: "kube", paths: pathsOf(resource, namespace, parameters && `?${parameters}`), isList: true },
    objects: { resource, namespace, ...selector },
    keep(answer, redactor) {
      if (answer === null && resource.group !== "") return [];
      const { apiVersion, kind, items } = answer as RawList;
      // The items of a built-in list do not repeat their kind.
      return (items ?? []).map((item) =>
        resource.keep({ apiVersion, kind: kind.replace(/List$/, ""), ...item }, redactor),
      );
    },
    decode: (kept) => kept as T[],
  };
}

const wholeLists = onceFor((_: Resource<unknown>) => new Map<string, Query<unknown[]>>());

/** A kind whose CRD is not installed has no objects, which is an answer. */
export function list<T>(resource: Resource<T>, namespace: string, selector?: Selector): Query<T[]> {
  if (selector) return listQuery(resource, namespace, selector);
  // Every rule asks for these about every subject, so each is built once.
  return remembered(wholeLists(resource), namespace, () => listQuery(resource, namespace)) as Query<T[]>;
}

/** Null when the object does not exist. For a cluster-scoped kind, pass ALL_NAMESPACES. */
export function get<T>(resource: Resource<T>, namespace: string, name: string): Query<T | null> {
  const subject = `${resourceName(resource)} ${namespace === ALL_NAMESPACES ? "" : `${namespace}/`}${name}`;
  return {
    key: `get ${subject}`,
    what: subject,
    request: { probe: "kube", paths: pathsOf(resource, namespace, `/${encodeURIComponent(name)}`) },
    objects: { resource, namespace, name },
    keep: (answer, redactor) => (answer === null ? null : resource.keep(answer as RawObject, redactor)),
    decode: (kept) => kept as T | null,
  };
}

export function builtIn<T>(group: string, plural: string, keep: Resource<T>["keep"]): Resource<T> {
  return { group, plural, versions: ["v1"], keep };
}

export const PODS = builtIn("", "pods", keepPod);
export const SERVICES = builtIn("", "services", keepService);
export const NODES = builtIn<KubeObject>("", "nodes", keepObject);
export const SERVICE_ACCOUNTS = builtIn<KubeObject>("", "serviceaccounts", keepObject);
export const NAMESPACES = builtIn<KubeObject>("", "namespaces", keepObject);
export const SLICES = builtIn("discovery.k8s.io", "endpointslices", (raw) =>
  keepSlice(raw as Parameters<typeof keepSlice>[0]),
);
export const WORKLOADS = {
  Deployment: builtIn("apps", "deployments", keepWorkload),
  StatefulSet: builtIn("apps", "statefulsets", keepWorkload),
  DaemonSet: builtIn("apps", "daemonsets", keepWorkload),
  Job: builtIn("batch", "jobs", keepWorkload),
};

import { together } from "../../../evidence/attempt.js";
import type { Dump } from "../../../evidence/envoy/dump.js";
import { type FieldPath, formatPath, type JsonObject } from "../../../evidence/envoy/messages.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { EnvoyFilter, PatchMatch } from "../../../evidence/istio/objects.js";
import { ENVOY_FILTERS } from "../../../evidence/istio/resources.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { list } from "../../../evidence/kube-queries.js";
import { compileRe2 } from "../../../support/re2.js";
import { type ObjectRef, oldestFirst, refOf } from "../../kube/refs.js";
import { type Install, rootNamespaceOf } from "../control-plane.js";
import { isOfRevision, namespaceOf, selectsPod } from "../declared.js";
import { isGateway, proxyContainer } from "../proxy.js";

// Which EnvoyFilter patches istiod applies to a proxy, and in what order.

export interface Patch {
  filter: EnvoyFilter;
  index: number;
  applyTo: string;
  /** As istiod takes it: an insertion into what has no order is an ADD. */
  operation: string;
  match: PatchMatch;
  value: JsonObject;
  isOnGateway: boolean;
}

export interface Patches {
  patches: Patch[];
  /** The namespaces whose EnvoyFilters reach the proxy, and that the user may not read. */
  hidden: string[];
}

const ORDERED = ["LISTENER_FILTER", "NETWORK_FILTER", "HTTP_FILTER", "HTTP_ROUTE"];

export const isInsertion = ({ operation }: Patch): boolean => operation === "ADD" || operation.startsWith("INSERT_");

export function patchesIn(filter: EnvoyFilter, pod?: Pod): Patch[] {
  return (filter.spec.configPatches ?? []).map(({ applyTo = "", match = {}, patch = {} }, index) => {
    const { operation = "", value = {} } = patch;
    const isAdd = operation.startsWith("INSERT_") && !ORDERED.includes(applyTo);
    return {
      filter,
      index,
      applyTo,
      operation: isAdd ? "ADD" : operation,
      match,
      value,
      isOnGateway: pod !== undefined && isGateway(pod),
    };
  });
}

function attaches(filter: EnvoyFilter, pod: Pod): boolean {
  const { targetRefs = [], workloadSelector } = filter.spec;
  if (targetRefs.length === 0) return selectsPod(workloadSelector?.labels, pod);
  const gateway = pod.metadata.labels["gateway.networking.k8s.io/gateway-name"];
  return (
    namespaceOf(filter) === namespaceOf(pod) &&
    targetRefs.some(({ kind, name }) => kind === "Gateway" && name === gateway)
  );
}

/** Without a dump the proxy's metadata is not known, and a test of it is taken to pass. */
export function isForNode({ match: { proxy = {} } }: Patch, pod: Pod, dump: Dump | undefined): boolean {
  const metadata = dump?.bootstrap?.node?.metadata;
  const version = metadata?.ISTIO_VERSION ?? /:(\d+\.\d+[^@]*)/.exec(proxyContainer(pod)?.image ?? "")?.[1];
  const pattern = compileRe2(proxy.proxyVersion ?? "");
  if (typeof version === "string" && pattern.valid && !pattern.regex.matcher(version).find()) return false;
  return !metadata || Object.entries(proxy.metadata ?? {}).every(([key, value]) => metadata[key] === value);
}

/** Undefined where the user may not read them. */
export function filtersIn(namespace: string, evidence: Evidence): EnvoyFilter[] | undefined {
  const query = list(ENVOY_FILTERS, namespace);
  const answer = evidence.observe(query);
  return !answer.ok && answer.gap === "denied" ? undefined : oldestFirst(evidence.need(query));
}

export function patchesFor(pod: Pod, install: Install, dump: Dump | undefined, evidence: Evidence): Patches {
  const own = namespaceOf(pod);
  const [[root, shared], local] = together(
    () => {
      const namespace = rootNamespaceOf(install, evidence);
      return [namespace, namespace === own ? [] : filtersIn(namespace, evidence)] as const;
    },
    () => filtersIn(own, evidence),
  );
  const patches = [...(shared ?? []), ...(local ?? [])]
    .filter((filter) => isOfRevision(filter, install) && attaches(filter, pod))
    .toSorted((a, b) => (a.spec.priority ?? 0) - (b.spec.priority ?? 0))
    .flatMap((filter) => patchesIn(filter, pod))
    .filter((patch) => isForNode(patch, pod, dump));
  return { patches, hidden: [...(shared ? [] : [root]), ...(local ? [] : [own])] };
}

export const patchRef = ({ filter, index }: Patch, field = ""): ObjectRef =>
  refOf(filter, `spec.configPatches[${index}]${field && `.${field}`}`);

/** A place in what the patch writes. */
export const valueRef = (patch: Patch, path: FieldPath): ObjectRef =>
  patchRef(patch, formatPath(["patch", "value", ...path]));

import { isNotChecked } from "../../diagnosis/obstacles.js";
import { type Attempt, attempt, mapTogether, optional, together } from "../../evidence/attempt.js";
import { envoyStats } from "../../evidence/envoy/admin.js";
import { XDS_TYPES, type XdsType } from "../../evidence/envoy/resources.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { driftOf } from "../../mesh/envoy/drift.js";
import { subscriptionsOf } from "../../mesh/envoy/subscriptions.js";
import type { Install } from "../../mesh/istio/control-plane.js";
import { dumpOf } from "../../mesh/istio/hops.js";
import { adminOf, proxyId } from "../../mesh/istio/proxy.js";
import { type Rejection, rejectionsOf } from "../../mesh/istio/rejections.js";
import { servedNow } from "../../mesh/istio/served.js";
import { disconnectionOf } from "../../mesh/istio/sync/connection.js";
import { keyOf } from "../../mesh/istio/sync/path-drift.js";
import { lastingWarming } from "../../mesh/istio/sync/warming.js";
import { syncOf } from "../../mesh/istio/sync.js";
import { capitalize } from "../../support/text.js";
import { obstaclePart, type RejectionGroup, type StatusPart, type TypeStatus } from "./status.js";

// The row of one of Istio's proxies, from its own Envoy and its log.

/** The types in which a resource differs from what is served, in two samples. */
function staleTypes(pod: Pod, install: Install, evidence: Evidence): XdsType[] {
  const look = (sample: Evidence) =>
    driftOf(
      ...together(
        () => servedNow(pod, install, sample),
        () => dumpOf(pod, sample),
      ),
      ["lds", "rds", "cds", "eds"],
    );
  const first = look(evidence).map(keyOf);
  return first.length === 0
    ? []
    : look(evidence.later()).flatMap((each) => (first.includes(keyOf(each)) ? [each.type] : []));
}

interface Findings {
  rejections: Attempt<Rejection[]>;
  warming: { type: XdsType; name: string }[];
  stale: XdsType[];
}

function typeStatus(type: XdsType, pod: Pod, found: Findings, evidence: Evidence): TypeStatus | undefined {
  const dump = dumpOf(pod, evidence);
  const own = subscriptionsOf(dump, evidence.maybe(envoyStats(adminOf(pod)))).filter((each) => each.type === type);
  const held = dump.resources.filter((each) => each.type === type && !each.isStatic);
  const warming = found.warming.flatMap((each) => (each.type === type ? [each.name] : []));
  // Istio's stats filter leaves only the counters of listeners and clusters.
  const counted = own.find(({ name, stat }) => name === "" && stat);
  const { rejections } = found;
  const states: [TypeStatus["state"], unknown][] = [
    ["rejected", rejections.ok && rejections.value.some((each) => each.type === type)],
    ["warming", warming.length],
    ["stale", found.stale.includes(type)],
    ["unknown", own.length > 0 && !rejections.ok && !isNotChecked(rejections.obstacle)],
    ["accepted", own.length > 0 && (held.length > 0 || counted?.accepted)],
    ["waiting", own.length > 0],
  ];
  const [state] = states.find(([, holds]) => holds) ?? [];
  const { version, accepted, rejected } = counted ?? {};
  return (
    state && {
      state,
      version,
      resources: held.length,
      accepted,
      rejected,
      warming: warming.length > 0 ? warming : undefined,
    }
  );
}

function groupOf({ type, text, names, seen, isForgotten }: Rejection, pod: Pod): RejectionGroup {
  const details = [
    ...(text === undefined ? [`${capitalize(seen)}.`] : []),
    ...(isForgotten ? ["istiod has forgotten this rejection, and lists the proxy as in step."] : []),
  ];
  return { type, text, details, resources: names, proxies: [proxyId(pod)] };
}

/** With `compares`, istiod is also asked what it serves to this proxy. */
export function sidecarStatus(pod: Pod, install: Install, compares: boolean, evidence: Evidence): StatusPart[] {
  const [dump, rejections, lost, warming, stale, sync] = together(
    () => attempt(() => dumpOf(pod, evidence)),
    () => attempt(() => rejectionsOf(pod, install, evidence)),
    () => attempt(() => disconnectionOf(pod, evidence)),
    () => attempt(() => lastingWarming(pod, () => true, evidence)),
    () => attempt(() => (compares ? staleTypes(pod, install, evidence) : [])),
    () => optional(() => syncOf(pod, install, evidence)),
  );
  const groups = rejections.ok ? rejections.value.map((each) => groupOf(each, pod)) : [];
  if (!dump.ok) return [{ rejections: groups }, obstaclePart(dump.obstacle)];
  const secrets = dump.value.warming.filter(({ type }) => type === "sds");
  const found = {
    rejections,
    warming: [...(warming.ok ? warming.value : []), ...secrets],
    stale: stale.ok ? stale.value : [],
  };
  const types = mapTogether(XDS_TYPES, (type) => [type, typeStatus(type, pod, found, evidence)] as const);
  const version = dump.value.bootstrap?.node?.metadata?.ISTIO_VERSION;
  const row = {
    proxy: proxyId(pod),
    connected: lost.ok ? lost.value === undefined : sync && true,
    replica: sync?.replica.metadata.name,
    revision: install.revision,
    version: typeof version === "string" ? version : undefined,
    types: Object.fromEntries(types.filter(([, status]) => status)),
  };
  const reason = lost.ok ? lost.value?.reason : undefined;
  return [
    { proxies: [row], rejections: groups, notes: reason ? [`${row.proxy} cannot reach istiod: ${reason}`] : [] },
    ...[rejections, lost, warming, stale].flatMap((each) => (each.ok ? [] : [obstaclePart(each.obstacle)])),
  ];
}

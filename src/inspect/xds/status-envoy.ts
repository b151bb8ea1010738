import { isNotChecked, toUnknown } from "../../diagnosis/obstacles.js";
import { type Attempt, attempt, mapTogether, optional, together } from "../../evidence/attempt.js";
import type { PlainEnvoy } from "../../evidence/envoy/proxy.js";
import { XDS_TYPES, type XdsType } from "../../evidence/envoy/resources.js";
import type { Evidence } from "../../evidence/evidence.js";
import { type Refusal, refusalsOf, WHERE_TEXT_IS } from "../../mesh/envoy/refusals.js";
import { dumpOf, isConnected, lastingDrift, lastingWarming, subscribed } from "../../mesh/envoy/sync.js";
import { reasonsFor } from "../../rules/envoy/reasons.js";
import { unique } from "../../support/collections.js";
import { capitalize, listOf } from "../../support/text.js";
import { obstaclePart, type RejectionGroup, type StatusPart, type TypeStatus } from "./status.js";

function typeStatus(
  type: XdsType,
  refusals: Attempt<Refusal[]>,
  proxy: PlainEnvoy,
  evidence: Evidence,
): TypeStatus | undefined {
  const dump = dumpOf(proxy, evidence);
  const own = subscribed(proxy, evidence).filter((each) => each.type === type);
  const held = dump.resources.filter((each) => each.type === type && (type === "eds" || !each.isStatic));
  const warming = optional(() => lastingWarming(proxy, evidence))?.flatMap((each) =>
    each.type === type ? [each.name] : [],
  );
  const states: [TypeStatus["state"], unknown][] = [
    ["rejected", refusals.ok && refusals.value.length > 0],
    ["warming", warming?.length],
    ["unknown", !refusals.ok && !isNotChecked(refusals.obstacle)],
    ["stale", optional(() => lastingDrift(proxy, evidence))?.some((each) => each.type === type)],
    ["held", proxy.isFile && own.length + held.length > 0],
    ["waiting", own.some(({ accepted, stat }) => accepted === 0 && (stat || held.length === 0))],
    ["accepted", own.length > 0],
  ];
  const [state] = states.find(([, holds]) => holds) ?? [];
  // One response counts once in each subscription that it serves.
  const most = (count: "accepted" | "rejected"): number | undefined =>
    proxy.isFile ? undefined : own.reduce((highest, each) => Math.max(highest, each[count]), 0);
  const versions = unique((proxy.isFile ? held : own).flatMap(({ version }) => version || []));
  return (
    state && {
      state,
      version: listOf(versions, 3) || undefined,
      resources: dump.complete.includes(type) ? held.length : undefined,
      accepted: most("accepted"),
      rejected: most("rejected"),
      warming: warming?.length ? warming : undefined,
    }
  );
}

function groupOf(refusal: Refusal, proxy: PlainEnvoy, evidence: Evidence): RejectionGroup {
  const { type, text, names, seen } = refusal;
  const flaws = text === undefined ? reasonsFor(refusal, proxy, evidence) : [];
  const reasons = flaws.map(({ resource, draft }) => `In ${resource?.name} as it is served: ${draft.message}`);
  const details = [`${capitalize(seen)}.`, ...(reasons.length > 0 ? reasons : [WHERE_TEXT_IS])];
  const resources = flaws.length > 0 ? unique(flaws.flatMap(({ resource }) => resource?.name ?? [])) : names;
  return { type, text, details: text === undefined ? details : [], resources, proxies: [proxy.name] };
}

/** One Envoy's row, from its admin port or a dump. */
export function envoyStatus(proxy: PlainEnvoy, evidence: Evidence): StatusPart {
  const seen = attempt(() => subscribed(proxy, evidence));
  if (!seen.ok) return { unknowns: [toUnknown(seen.obstacle)] };
  const [refusals, connected, ...others] = together(
    () => mapTogether(XDS_TYPES, (type) => ({ type, found: attempt(() => refusalsOf(type, proxy, evidence)) })),
    () => attempt(() => isConnected(proxy, evidence)),
    () => attempt(() => lastingWarming(proxy, evidence)),
    () => attempt(() => lastingDrift(proxy, evidence)),
  );
  const told = [...refusals.map(({ found }) => found), connected, ...others].flatMap((each) =>
    each.ok ? [] : [obstaclePart(each.obstacle)],
  );
  const types = refusals.flatMap(({ type, found }) => {
    const status = typeStatus(type, found, proxy, evidence);
    return status ? [[type, status] as const] : [];
  });
  const node = dumpOf(proxy, evidence).bootstrap?.node?.id;
  return {
    proxies: [
      {
        proxy: proxy.name,
        node,
        connected: connected.ok ? connected.value : undefined,
        types: Object.fromEntries(types),
      },
    ],
    rejections: refusals.flatMap(({ found }) =>
      found.ok ? found.value.map((each) => groupOf(each, proxy, evidence)) : [],
    ),
    unknowns: told.flatMap(({ unknowns = [] }) => unknowns),
    notes: [
      ...told.flatMap(({ notes = [] }) => notes),
      ...(types.length === 0 ? [`${proxy.name} has only static config.`] : []),
    ],
  };
}

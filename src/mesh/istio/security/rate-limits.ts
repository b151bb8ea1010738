import { flatMapTogether, together } from "../../../evidence/attempt.js";
import { hostStates } from "../../../evidence/envoy/admin.js";
import { enumType } from "../../../evidence/envoy/api.js";
import { durationMs, type Messages } from "../../../evidence/envoy/messages.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { sum } from "../../../support/collections.js";
import { plural } from "../../../support/text.js";
import { fractionOf } from "../../envoy/trace/matchers.js";
import { type FilterUse, type Place, within } from "../../envoy/trace/types.js";
import { sawOneOf } from "../../statuses.js";
import { type Counted, countedAt, totalOf } from "../counters.js";
import type { Hop } from "../hops.js";
import { adminOf } from "../proxy.js";
import { deniedBy, requestsCounted, statTotal } from "./stats.js";

// Istio hides a local rate limit's own counters unless a pod asks for them. What is left is how many calls were sent to
// the proxy, and how many it passed on.

type Config = Messages["envoy.extensions.filters.http.local_ratelimit.v3.LocalRateLimit"];

export interface Limit {
  bucket: Place;
  /** The most calls that it takes at once, and how many it gains in `fillMs`. */
  burst: number;
  perFill: number;
  fillMs: number;
  /** Absent where it closes connections. */
  status?: number;
  isResourceExhausted: boolean;
  statPrefix: string;
}

function limitOf({ type, config, override, isHttp }: FilterUse): Limit[] {
  if (!type.endsWith(".local_ratelimit.v3.LocalRateLimit")) return [];
  const place: Place<Config> = override ?? config;
  const { token_bucket, descriptors = [], filter_enabled, filter_enforced, status, stat_prefix = "" } = place.value;
  // Unless both shares are set, the HTTP filter limits nothing.
  if (isHttp && [filter_enabled, filter_enforced].some((share) => fractionOf(share?.default_value) === 0)) return [];
  const buckets = [
    within(place, token_bucket, "token_bucket"),
    ...descriptors.map((each, index) => within(place, each.token_bucket, "descriptors", index, "token_bucket")),
  ];
  const code = enumType("envoy.type.v3.StatusCode")?.numbers.get(String(status?.code)) ?? 0;
  const limits = buckets.flatMap((bucket): Limit[] => {
    const { max_tokens: burst = 0, tokens_per_fill: perFill = 1, fill_interval } = bucket.value ?? {};
    if (!fill_interval) return [];
    const isResourceExhausted = place.value.rate_limited_as_resource_exhausted === true;
    const answer = isHttp ? (code >= 400 ? code : 429) : undefined;
    return [
      {
        bucket,
        burst,
        perFill,
        fillMs: durationMs(fill_interval),
        status: answer,
        isResourceExhausted,
        statPrefix: stat_prefix,
      },
    ];
  });
  return limits.sort((a, b) => a.perFill / a.fillMs - b.perFill / b.fillMs).slice(0, 1);
}

/** The tightest bucket of each rate limit that the call passes. */
export const limitsOn = ({ trace }: Hop): Limit[] => trace.filters.flatMap(limitOf);

export type Load =
  /** It turns calls away now, or has done so and the caller saw its status. */
  | { state: "over"; seen: string }
  /** Calls come about as fast as it allows, and nothing shows whether any is turned away. */
  | { state: "near"; seen: string }
  | { state: "under" }
  /** It may have turned a call away at some time. */
  | { state: "idle" };

const statOf = ({ status }: Limit): string => (status === undefined ? "cx_total" : "rq_total");

/** One bucket serves all of a listener's routes, so every cluster on that side counts. */
function passedOn(hop: Hop, limit: Limit, evidence: Evidence): number {
  const own = hop.trace.legs.map(({ name }) => name);
  const isCounted = (name: string): boolean =>
    own.includes(name) || (hop.role !== "inbound" && name.startsWith("outbound|"));
  const clusters = flatMapTogether(hop.pods, (pod) => [...evidence.need(hostStates(adminOf(pod)))]);
  return sum(
    clusters.flatMap(([name, hosts]) => (isCounted(name) ? hosts.map(({ stats }) => stats[statOf(limit)] ?? 0) : [])),
  );
}

function senderOf({ link, pods }: Hop): Counted | undefined {
  const counted = link && countedAt(link.branch);
  return counted && { ...counted, ips: pods.flatMap(({ status }) => status.ips) };
}

interface Tally {
  passed: number;
  /** Of those, to the clusters that this call goes to. */
  onward: number;
  /** By the proxy before this one. Zero where there is none. */
  sent: number;
  /** Sent, and neither passed on nor denied. Other callers make it too low. */
  lost: number;
  /** By the limit's own counter or Istio's metric, where the proxy shows either. */
  refused: number;
}

function tallyOf(hop: Hop, limit: Limit, evidence: Evidence): Tally {
  const sender = senderOf(hop);
  const [passed, sent, refused] = together(
    () => passedOn(hop, limit, evidence),
    () => (sender ? totalOf(sender, statOf(limit), evidence) : 0),
    () => {
      const isOwn = (name: string): boolean =>
        name.includes(limit.statPrefix) && /rate_?limit.*\.rate_limited$/.test(name);
      return statTotal(hop.pods, isOwn, evidence) || (requestsCounted(hop, { response_flags: "RL" }, evidence) ?? 0);
    },
  );
  const onward = sum(
    hop.trace.legs.map(({ name }) => totalOf({ pods: hop.pods, cluster: name }, statOf(limit), evidence)),
  );
  return { passed, onward, sent, refused, lost: sent - onward - deniedBy(hop.pods, evidence) };
}

/** The counters are not all read at one instant, so a small share can go missing between them. */
const SKEW = { total: 0.02, window: 0.2 };

export function loadOn(hop: Hop, limit: Limit, statuses: readonly string[], evidence: Evidence): Load {
  const first = tallyOf(hop, limit, evidence);
  const isSeen = sawOneOf(hop.call, statuses);
  const noun = limit.status === undefined ? "connection" : "request";
  const counted = ({ refused, sent, onward }: Tally): string =>
    refused > 0
      ? `has turned away ${plural(refused, noun)}`
      : `was sent ${plural(sent, noun)} by this caller and has passed on ${onward}`;
  if (first.refused === 0 && first.passed < limit.burst) return { state: "under" };
  const hasRefused = first.refused > 0 || first.lost > SKEW.total * first.sent;
  if (hasRefused && isSeen) return { state: "over", seen: counted(first) };
  if (first.sent > 0 && first.sent === first.onward && first.refused === 0) return { state: "under" };
  const keepsUp = (passed: number, ms: number): boolean => passed >= (0.5 * ms * limit.perFill) / limit.fillMs;
  const isBusy = keepsUp(first.passed, evidence.now - (hop.dump.times?.start ?? 0));
  const near = `has passed on ${plural(first.passed, noun)}, about as many as the limit allows`;
  if (!hasRefused && !isSeen) return isBusy ? { state: "near", seen: near } : { state: "idle" };
  const later = evidence.later();
  const second = tallyOf(hop, limit, later);
  const grown = (key: keyof Tally): number => second[key] - first[key];
  const clock = hostStates(adminOf(hop.pod));
  const isBusyNow = grown("passed") > 0 && keepsUp(grown("passed"), later.elapsedMs(clock) - evidence.elapsedMs(clock));
  const isLosing = grown("lost") > Math.max(1, SKEW.window * grown("sent")) && (isBusy || isBusyNow);
  if (grown("refused") > 0 || isLosing)
    return { state: "over", seen: `${counted(second)}, and is still turning them away` };
  return isBusy || isBusyNow ? { state: isSeen ? "over" : "near", seen: near } : { state: "idle" };
}

import type { FilterChain, Messages } from "../../../evidence/envoy/messages.js";
import type { Resource } from "../../../evidence/envoy/resources.js";
import type { Inspection } from "./listener.js";
import { refuseUnknownFields, unknownStep } from "./logic.js";
import { type Cidr, inCidr } from "./matchers.js";
import type { Arrival, Place } from "./types.js";

type Match = Messages["envoy.config.listener.v3.FilterChainMatch"];

/** How closely one criterion of a chain fits: higher is closer, UNSET fits anything, and MISS nothing. */
type Fit = (match: Match) => number;
const [MISS, UNSET] = [-1, 0];

const best = <T>(values: readonly T[] | undefined, fit: (value: T) => number): number =>
  values?.length ? Math.max(...values.map(fit)) : UNSET;

function criteria({ ip, port, sourceIp }: Arrival, { transport, sni, protocols }: Inspection): Fit[] {
  // A chain without ranges is filed under 0.0.0.0/0, so that range is no closer than none.
  const inRanges = (ranges: Cidr[] | undefined, address: string | undefined, end: "source" | "destination"): number =>
    best(ranges, (range) => (inCidr(range, address, end) ? (range.prefix_len ?? 0) : MISS));
  const isLocal = (): boolean => {
    if (sourceIp === undefined)
      throw unknownStep("source-ip", "a filter chain is chosen by whether the caller is local, which is not known");
    return sourceIp === ip || sourceIp === "::1" || sourceIp.startsWith("127.");
  };
  return [
    ({ destination_port: wanted }) => (wanted === undefined ? UNSET : wanted === port ? 1 : MISS),
    (match) => inRanges(match.prefix_ranges, ip, "destination"),
    (match) =>
      best(match.server_names, (written) => {
        const name = written.toLowerCase();
        return name === sni
          ? Infinity
          : name.startsWith("*.") && sni.slice(1).endsWith(name.slice(1))
            ? name.length
            : MISS;
      }),
    ({ transport_protocol: wanted }) => (wanted === undefined ? UNSET : wanted === transport ? 1 : MISS),
    // The client's order of preference decides.
    (match) =>
      best(match.application_protocols, (name) =>
        protocols.includes(name) ? protocols.length - protocols.indexOf(name) : MISS,
      ),
    (match) => inRanges(match.direct_source_prefix_ranges, sourceIp, "source"),
    ({ source_type: wanted }) =>
      wanted === undefined ? UNSET : (wanted === "SAME_IP_OR_LOOPBACK") === isLocal() ? 1 : MISS,
    (match) => inRanges(match.source_prefix_ranges, sourceIp, "source"),
    ({ source_ports }) => {
      if (source_ports)
        throw unknownStep("source-port", "a filter chain is chosen by the caller's port, which is not known");
      return UNSET;
    },
  ];
}

/** Each criterion keeps only the chains that fit it most closely, and a dead end is never backed out of. */
export function chooseChain(
  listener: Resource<"lds">,
  arrival: Arrival,
  seen: Inspection,
): Place<FilterChain> | undefined {
  const { filter_chains = [], default_filter_chain: fallback, filter_chain_matcher } = listener.body;
  if (filter_chain_matcher)
    throw unknownStep(
      "matcher filter_chain_matcher",
      `listener ${listener.name} chooses its chain with a matcher tree`,
    );
  let chains = filter_chains.map((value, index) => ({ value, resource: listener, path: ["filter_chains", index] }));
  for (const { value } of chains) refuseUnknownFields(value.filter_chain_match ?? {}, "filter chain match");
  for (const fit of criteria(arrival, seen)) {
    const fits = chains.map(({ value }) => fit(value.filter_chain_match ?? {}));
    const closest = fits.reduce((a, b) => Math.max(a, b), UNSET);
    chains = chains.filter((_, index) => fits[index] === closest);
  }
  return chains[0] ?? (fallback && { value: fallback, resource: listener, path: ["default_filter_chain"] });
}

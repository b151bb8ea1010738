import { contentOf, type FilterChain, type Messages } from "../../../evidence/envoy/messages.js";
import type { Resource } from "../../../evidence/envoy/resources.js";
import { unique } from "../../../support/collections.js";
import type { Inspection } from "./listener.js";
import { refuseUnknownFields, unknownStep } from "./logic.js";
import { type Cidr, inCidr, isLocalCaller } from "./matchers.js";
import { actionOf } from "./tree.js";
import type { Arrival, Place } from "./types.js";

type Match = Messages["envoy.config.listener.v3.FilterChainMatch"];

/** How closely one criterion of a chain fits: higher is closer, UNSET fits anything, and MISS nothing. */
type Fit = (match: Match) => number;
const [MISS, UNSET, EVERY_ADDRESS] = [-1, 0, 0.5];

const best = <T>(values: readonly T[] | undefined, fit: (value: T) => number): number =>
  values?.length ? Math.max(...values.map(fit)) : UNSET;

function criteria({ ip, port, sourceIp }: Arrival, { transport, sni, protocols }: Inspection): Fit[] {
  const inRanges = (ranges: Cidr[] | undefined, address: string | undefined, end: "source" | "destination"): number =>
    best(ranges, (range) => (inCidr(range, address, end) ? range.prefix_len || EVERY_ADDRESS : MISS));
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
      wanted === undefined ? UNSET : (wanted === "SAME_IP_OR_LOOPBACK") === isLocalCaller({ ip, sourceIp }) ? 1 : MISS,
    (match) => inRanges(match.source_prefix_ranges, sourceIp, "source"),
    ({ source_ports }) => {
      if (source_ports)
        throw unknownStep("source-port", "a filter chain is chosen by the caller's port, which is not known");
      return UNSET;
    },
  ];
}

/** Each criterion keeps only the chains that fit it most closely, and a dead end is never backed out of. */
function narrowed<C extends Place<FilterChain>>(chains: C[], [fit, ...rest]: Fit[]): (C | undefined)[] {
  if (!fit || chains.length === 0) return [chains[0]];
  const fits = chains.map(({ value }) => fit(value.filter_chain_match ?? {}));
  const closest = fits.reduce((a, b) => Math.max(a, b), UNSET);
  // Envoy files "no range" and 0.0.0.0/0 apart, and then follows whichever its hash table gives last.
  const ties = closest === EVERY_ADDRESS && fits.includes(UNSET) ? [closest, UNSET] : [closest];
  return ties.flatMap((tie) =>
    narrowed(
      chains.filter((_, index) => fits[index] === tie),
      rest,
    ),
  );
}

export function chooseChain(
  listener: Resource<"lds">,
  arrival: Arrival,
  seen: Inspection,
): Place<FilterChain> | undefined {
  const { filter_chains = [], default_filter_chain, filter_chain_matcher: tree, fcds_config } = listener.body;
  const fallback = default_filter_chain && {
    value: default_filter_chain,
    resource: listener,
    path: ["default_filter_chain"],
  };
  if (fcds_config) throw unknownStep("fcds", `listener ${listener.name} gets its filter chains on demand`);
  const chains = filter_chains.map((value, index) => ({ value, resource: listener, path: ["filter_chains", index] }));
  if (tree) {
    const { ip, port, sourceIp } = arrival;
    const subject = { ip, port, sourceIp, sni: seen.sni, metadata: {}, doubts: [], seen };
    const action = actionOf({ value: tree, resource: listener, path: ["filter_chain_matcher"] }, subject)?.value;
    const { type, message } = contentOf(action?.typed_config);
    if (action && type !== "google.protobuf.StringValue")
      throw unknownStep("matcher filter_chain_matcher", `listener ${listener.name} names its chain by an extension`);
    return action ? chains.find(({ value }) => value.name === message.value) : fallback;
  }
  for (const { value } of chains) refuseUnknownFields(value.filter_chain_match ?? {}, "filter chain match");
  const [chosen, ...others] = unique(narrowed(chains, criteria(arrival, seen)));
  if (others.length > 0)
    throw unknownStep(
      "matcher filter_chain_match",
      `listener ${listener.name} has chains with the range 0.0.0.0/0 and chains with no range, and Envoy prefers one kind at random`,
      "Give them all that range, or none of them.",
    );
  return chosen ?? fallback;
}

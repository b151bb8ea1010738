import type { FilterChain, Messages } from "../../../evidence/envoy/messages.js";
import { ipToBigInt, isIP, isIPv6 } from "../../../support/ip.js";

type Match = NonNullable<FilterChain["filter_chain_match"]>;

/** More than any real listener has. Past it the search stops, so that a hostile file cannot hold lint up. */
const MOST_COMBINATIONS = 1_000_000;

function network({ address_prefix: ip = "", prefix_len = 0 }: Messages["envoy.config.core.v3.CidrRange"]): string {
  if (!isIP(ip) || ip.includes("%")) return ip;
  const bits = isIPv6(ip) ? 128 : 32;
  const length = Math.min(prefix_len, bits);
  return `${bits} ${ipToBigInt(ip) >> BigInt(bits - length)}/${length}`;
}

/** Envoy files a chain under each combination of its values, in which an empty list counts as one value. */
function dimensions(match: Match): unknown[][] {
  const lists = [
    match.prefix_ranges?.map(network),
    match.server_names?.map((name) => name.toLowerCase().replace(/^\*(?=\.)/, "")),
    match.application_protocols,
    match.direct_source_prefix_ranges?.map(network),
    match.source_prefix_ranges?.map(network),
    match.source_ports,
  ];
  return [
    [[match.destination_port, match.transport_protocol, match.source_type]],
    ...lists.map((list) => list ?? [""]),
  ];
}

/** Each chain that shares a combination with an earlier one, or has one twice, as [its index, the other's]. */
export function overlaps(chains: readonly FilterChain[]): { pairs: Map<number, number>; isWhole: boolean } {
  const owners = new Map<string, number>();
  const pairs = new Map<number, number>();
  let budget = MOST_COMBINATIONS;
  for (const [index, { filter_chain_match: match = {} }] of chains.entries()) {
    const values = dimensions(match);
    budget -= values.reduce((count, list) => count * list.length, 1);
    if (budget < 0) break;
    const keys = values.reduce<string[]>(
      (all, list) => all.flatMap((key) => list.map((each) => `${key}\0${each}`)),
      [""],
    );
    for (const key of keys) {
      const owner = owners.get(key);
      if (owner === undefined) owners.set(key, index);
      else if (!pairs.has(index)) pairs.set(index, owner);
    }
  }
  return { pairs, isWhole: budget >= 0 };
}

import { isIP, isIPv6 } from "../../support/ip.js";
import type { Place } from "./place.js";

export interface Network {
  address: string;
  prefix: number;
}

export const NETWORK_FORM = "an IP address or a CIDR block, such as 10.0.0.0/8";

/** A lone address is a network of one. */
export function parseNetwork(text: string): Network | undefined {
  const [, address = "", prefix] = /^([^/]*)(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  const bits = isIPv6(address) ? 128 : 32;
  return isIP(address) && Number(prefix ?? 0) <= bits ? { address, prefix: Number(prefix ?? bits) } : undefined;
}

export function checkNetwork(place: Place): Network | undefined {
  if (place.text === undefined) return undefined;
  const network = parseNetwork(place.text);
  if (!network) place.mustBe(NETWORK_FORM);
  return network;
}

import { BlockList, isIPv4, isIPv6 as matchesIPv6, SocketAddress } from "node:net";

/** Node's test is a regex that takes several milliseconds to compile, so it is kept for text that could pass. */
export const isIPv6 = (text: string): boolean => /:.*:/.test(text) && matchesIPv6(text);
export const isIP = (text: string): boolean => isIPv4(text) || isIPv6(text);

const familyOf = (ip: string): "ipv4" | "ipv6" => (isIPv6(ip) ? "ipv6" : "ipv4");

export function canonicalIp(ip: string): string {
  return isIPv6(ip) ? new SocketAddress({ address: ip, family: "ipv6" }).address : ip;
}

export function hostPort(host: string, port: number): string {
  return isIPv6(host) ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Splits "host", "host:80" or "[::1]:80". The port is undefined when absent and NaN when it is no port. */
export function splitHostPort(authority: string): { host: string; port?: number } {
  if (isIPv6(authority)) return { host: authority };
  const [, bracketed, plain = "", port] = /^(?:\[([^\]]*)\]|([^:]*))(?::(.*))?$/s.exec(authority) ?? [];
  const host = bracketed ?? plain;
  if (port === undefined) return { host };
  return { host, port: /^\d+$/.test(port) && Number(port) >= 1 && Number(port) <= 65535 ? Number(port) : Number.NaN };
}

/** Whether `cidr`, a network or a lone address, holds `ip`. */
export function cidrContains(cidr: string, ip: string): boolean {
  const [address = "", prefix] = cidr.split("/");
  const family = familyOf(address);
  if (family !== familyOf(ip)) return false;
  const list = new BlockList();
  if (prefix === undefined) list.addAddress(address, family);
  else list.addSubnet(address, Number(prefix), family);
  return list.check(ip, family);
}

export function ipToBigInt(ip: string): bigint {
  if (!isIPv6(ip)) return ip.split(".").reduce((value, octet) => (value << 8n) | BigInt(octet), 0n);
  // URL writes an embedded IPv4 address as hexadecimal groups, which leaves only "::" to expand.
  const [head = [], tail = []] = new URL(`http://[${ip}]`).hostname
    .slice(1, -1)
    .split("::")
    .map((half) => half.split(":").filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill("0"), ...tail];
  return groups.reduce((value, group) => (value << 16n) | BigInt(`0x${group}`), 0n);
}

export function ipv4FromNumber(value: number): string {
  return [24, 16, 8, 0].map((shift) => (value >>> shift) & 0xff).join(".");
}

export function ipv6FromBigInt(value: bigint): string {
  return canonicalIp(
    value
      .toString(16)
      .padStart(32, "0")
      .replace(/(.{4})(?!$)/g, "$1:"),
  );
}

/** One spelling for a network or a lone address. */
export function formatCidr(cidr: string): string {
  const [address = "", prefix = isIPv6(address) ? 128 : 32] = cidr.split("/");
  return `${canonicalIp(address)}/${prefix}`;
}

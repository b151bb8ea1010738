import type { NameValue } from "../../evidence/redactor.js";
import { compareRanks } from "../../support/collections.js";
import { regexSpans } from "../../support/rust-regex.js";

export interface HttpRequest {
  method: string;
  host: string;
  path: string;
  query: readonly NameValue[];
  /** Names are in lower case. */
  headers: readonly NameValue[];
}

export interface ValueMatch {
  name: string;
  value: string;
  isRegex: boolean;
}

export interface RouteMatch {
  path?: { type: "exact" | "prefix" | "regex"; value: string };
  method?: string;
  /** Present, though perhaps empty, in a gRPC route. */
  rpc?: { service?: string; method?: string };
  headers: ValueMatch[];
  query: ValueMatch[];
}

export interface MatchableRoute {
  /** Exact names, or "*.suffix". */
  hosts: string[];
  rules: { matches: RouteMatch[] }[];
}

export const MATCH_ALL: RouteMatch = { path: { type: "prefix", value: "/" }, headers: [], query: [] };

/** How specific a match is, most significant place first. */
type Rank = number[];

function best<T extends { rank: Rank }>(candidates: T[]): T | undefined {
  return candidates.reduce<T | undefined>(
    (winner, next) => (winner && compareRanks(winner.rank, next.rank) >= 0 ? winner : next),
    undefined,
  );
}

function pathLength({ type, value }: NonNullable<RouteMatch["path"]>, path: string): number | undefined {
  if (type === "exact") return value === path ? path.length : undefined;
  if (type === "regex") return regexSpans(value, path) ? path.length : undefined;
  if (value === "/") return 1;
  const prefix = value.replace(/\/+$/, "");
  return `${path}/`.startsWith(`${prefix}/`) ? prefix.length : undefined;
}

function hasValue({ name, value, isRegex }: ValueMatch, pairs: readonly NameValue[]): boolean {
  return pairs.some(([sentName, sent]) => sentName === name && (isRegex ? regexSpans(value, sent) : sent === value));
}

function rankOf({ path, method, rpc, headers, query }: RouteMatch, request: HttpRequest): Rank | undefined {
  if (!headers.every((header) => hasValue(header, request.headers))) return undefined;
  if (rpc) {
    const [, service, name] = request.path.split("/");
    if (request.method !== "POST" || name === undefined) return undefined;
    if ((rpc.service ?? service) !== service || (rpc.method ?? name) !== name) return undefined;
    return [rpc.service?.length ?? 0, rpc.method?.length ?? 0, headers.length, 0];
  }
  if ((method ?? request.method) !== request.method || !query.every((each) => hasValue(each, request.query)))
    return undefined;
  const length = path ? pathLength(path, request.path) : 1;
  return length === undefined ? undefined : [length, headers.length, query.length, Number(method !== undefined)];
}

function hostRank(hosts: readonly string[], requested: string): Rank | undefined {
  if (hosts.length === 0) return [0, 0];
  const host = requested.replace(/\.$/, "");
  const ranks = hosts.flatMap((wanted) => {
    if (wanted.startsWith("*.")) return host.endsWith(wanted.slice(1)) ? [{ rank: [1, wanted.length] }] : [];
    return wanted === host ? [{ rank: [2, wanted.length] }] : [];
  });
  return best(ranks)?.rank;
}

export interface RouteHit<R extends MatchableRoute> {
  route: R;
  rule: R["rules"][number];
  rank: Rank;
}

/** Every rule that matches, in the order served. */
export function matchingRules<R extends MatchableRoute>(
  routes: readonly R[],
  request: HttpRequest,
  isGrpc: boolean,
): RouteHit<R>[] {
  const implicit: Rank = [isGrpc ? 0 : 1, 0, 0, 0];
  return routes.flatMap((route) => {
    const host = hostRank(route.hosts, request.host);
    return route.rules.flatMap((rule) => {
      const ranks = rule.matches.length === 0 ? [implicit] : rule.matches.map((match) => rankOf(match, request));
      const top = best(ranks.flatMap((rank) => (rank ? [{ rank }] : [])));
      return host && top ? [{ route, rule, rank: [...host, ...top.rank] }] : [];
    });
  });
}

/** The proxy's choice, in both directions: the most specific match wins, and the first served breaks a tie. */
export function selectRule<R extends MatchableRoute>(
  routes: readonly R[],
  request: HttpRequest,
  isGrpc: boolean,
): RouteHit<R> | undefined {
  return best(matchingRules(routes, request, isGrpc));
}

/** For TLS routes, which match on the server name alone. */
export function selectByHost<R extends MatchableRoute>(routes: readonly R[], host: string): R | undefined {
  return best(
    routes.flatMap((route) => [hostRank(route.hosts, host)].flatMap((rank) => (rank ? [{ route, rank }] : []))),
  )?.route;
}

export function describeMatch({ path, method, rpc, headers, query }: RouteMatch): string {
  const value =
    (prefix: string) =>
    ({ name, value, isRegex }: ValueMatch): string =>
      `${prefix}${name}${isRegex ? "~" : "="}${value}`;
  const where = rpc
    ? `/${rpc.service ?? "*"}/${rpc.method ?? "*"}`
    : path && (path.type === "exact" ? path.value : `${path.type} ${path.value}`);
  return (
    [method, where, ...headers.map(value("header ")), ...query.map(value("?"))].filter(Boolean).join(" ") || "anything"
  );
}

export function describeMatches({ hosts, rules }: MatchableRoute): string[] {
  const on = hosts.length > 0 ? ` on host ${hosts.join(" or ")}` : "";
  return rules
    .flatMap(({ matches }) => (matches.length > 0 ? matches.map(describeMatch) : ["anything"]))
    .map((text) => text + on);
}

export function describeRequest({ method, path }: HttpRequest): string {
  return `${method} ${path}`;
}

/** Routes that did not match, the nearest miss first: by how much of the request's path one of their matches shares. */
export function closestFirst<R extends MatchableRoute>(routes: readonly R[], request: HttpRequest | undefined): R[] {
  const shared = ({ path, rpc }: RouteMatch): number => {
    const written = rpc ? `/${rpc.service ?? ""}/${rpc.method ?? ""}` : (path?.value ?? "/");
    return [...written, "\0"].findIndex((character, index) => character !== request?.path[index]);
  };
  const closeness = ({ rules }: R): number => Math.max(0, ...rules.flatMap(({ matches }) => matches.map(shared)));
  return routes.toSorted((a, b) => closeness(b) - closeness(a));
}

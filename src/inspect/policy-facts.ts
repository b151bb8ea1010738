import { fullName, type ObjectRef } from "../mesh/kube/refs.js";
import type { Filter } from "../mesh/linkerd/filters.js";
import {
  type Authorization,
  authorizationLabel,
  type InboundPolicy,
  type InboundRoute,
  policyLabel,
  type RateLimit,
} from "../mesh/linkerd/inbound.js";
import { describeRetry, describeTimeouts, type OutboundPolicy, type OutboundRule } from "../mesh/linkerd/outbound.js";
import { describeMatch, describeMatches } from "../mesh/linkerd/request-match.js";

// A policy as short statements. Replicas list the same policy in different orders, so they are compared by these.

export function routeName({ name, source }: { name: string; source?: ObjectRef }): string {
  return source ? fullName(source) : `built-in route "${name}"`;
}

export function describeFilter(filter: Filter): string {
  if (filter.type === "redirect") return `redirects with ${filter.status}`;
  if (filter.type === "failure") return `fails with ${filter.status} (${filter.message})`;
  const changes = Object.entries({ adds: filter.added, sets: filter.set, removes: filter.removed });
  const done = changes.flatMap(([verb, names]) => (names.length > 0 ? [`${verb} ${names.join(", ")}`] : []));
  return `${filter.type.replace("-", " ")}: ${done.join("; ") || "unchanged"}`;
}

export function describeRuleMatches({ matches }: Pick<OutboundRule, "matches">): string {
  return matches.map(describeMatch).join(" or ") || "anything";
}

export function ruleTuning({ timeouts, retry, filters }: OutboundRule): string[] {
  return [...describeTimeouts(timeouts), ...(retry ? [describeRetry(retry)] : []), ...filters.map(describeFilter)];
}

export function outboundPolicyFacts({ protocol, breaker, routes, connectionRoutes }: OutboundPolicy): string[] {
  const rules = [...routes, ...connectionRoutes].flatMap((route) =>
    route.rules.map((rule) => {
      const backends = rule.backends.map(({ authority, weight, filters }) =>
        [`${authority} at weight ${weight}`, ...filters.map(describeFilter)].join(", "),
      );
      const hosts = route.hosts.length > 0 ? ` on ${route.hosts.join(" or ")}` : "";
      return `${routeName(route)}: ${describeRuleMatches(rule)}${hosts} to ${[...backends, ...ruleTuning(rule)].join("; ")}`;
    }),
  );
  return [`protocol ${protocol}`, ...(breaker ? [`circuit breaker ${breaker}`] : []), ...rules];
}

export function describeClients({ clients }: Authorization): string {
  if (clients === "anyone") return "anyone";
  return clients.includes("*") ? "any mesh identity" : clients.toSorted().join(", ") || "no identity";
}

export function describeNetworks({ networks }: Authorization): string {
  const all = networks.map(({ cidr, except = [] }) =>
    except.length > 0 ? `${cidr} except ${except.join(", ")}` : cidr,
  );
  return all.toSorted().join(", ") || "no network";
}

export function describeRateLimit({ source, total, perIdentity, overrides }: RateLimit): string {
  const limits = [
    ...(total ? [`${total}/s in all`] : []),
    ...(perIdentity ? [`${perIdentity}/s for each identity`] : []),
    ...overrides.map(({ limit, identities }) => `${limit}/s for ${identities.join(", ")}`),
  ];
  return `${fullName(source)}: ${limits.join("; ") || "no limit"}`;
}

export function inboundMatches(route: InboundRoute): string[] {
  return [...describeMatches(route), ...route.rules.flatMap(({ filters }) => filters.map(describeFilter))];
}

/** With `authoredOnly`, the controller's built-in routes and authorizations are left out. */
export function inboundPolicyFacts(policy: InboundPolicy, authoredOnly = false): string[] {
  const counts = ({ source }: { source?: ObjectRef }): boolean => source !== undefined || !authoredOnly;
  const grants = (authorizations: Authorization[], on: string): string[] =>
    authorizations
      .filter(counts)
      .map((each) =>
        authoredOnly
          ? `${authorizationLabel(each)} on ${on} for ${describeClients(each)}`
          : `${authorizationLabel(each)} on ${on} for ${describeClients(each)} from ${describeNetworks(each)}`,
      );
  return [
    `${policyLabel(policy)}, protocol ${policy.protocol}`,
    ...grants(policy.authorizations, "every route"),
    ...policy.routes
      .filter(counts)
      .flatMap((route) => [
        authoredOnly ? routeName(route) : `${routeName(route)}: ${inboundMatches(route).toSorted().join("; ")}`,
        ...grants(route.authorizations, routeName(route)),
      ]),
    ...(policy.rateLimit ? [describeRateLimit(policy.rateLimit)] : []),
  ];
}

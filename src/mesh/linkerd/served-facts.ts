import { formatCidr } from "../../support/ip.js";
import type { Filter } from "./filters.js";
import { type Authorization, authorizationLabel, type InboundPolicy, policyLabel } from "./inbound.js";
import { describeRetry, describeTimeouts, type OutboundPolicy, type OutboundRoute, routeLabel } from "./outbound.js";
import { describeMatches, type RouteMatch } from "./request-match.js";

// All that a policy says, as sentences that are equal for the declared view and the served one when the two agree.

/** The controller gets the direction of a header filter wrong for Linkerd's own HTTPRoute, so that is left out. */
function filterFact(filter: Filter): string {
  if (filter.type === "failure") return "fails";
  if (filter.type === "redirect") return `redirects with ${filter.status} ${filter.to ?? ""}`.trim();
  const { added, set, removed, values } = filter;
  return `edits headers ${[...added, ...set, ...removed, ...values].sort().join(" ")}`;
}

const matchFact = (hosts: string[], matches: RouteMatch[]): string =>
  describeMatches({ hosts, rules: [{ matches }] })
    .map((text) => text.replace(/^(anything|\/\*\/\*)/, "prefix /"))
    .join(" or ");

function routeFacts(route: OutboundRoute): string[] {
  return route.rules.map(({ matches, filters, backends, timeouts, retry }, index) => {
    const legs = backends.map((backend) =>
      backend.filters.some(({ type }) => type === "failure")
        ? "an invalid backend"
        : [`${backend.authority} at weight ${backend.weight}`, ...backend.filters.map(filterFact)].join(" and "),
    );
    const parts = [
      ...legs,
      ...describeTimeouts(timeouts),
      ...(retry ? [describeRetry(retry)] : []),
      ...filters.map(filterFact),
    ];
    return `${routeLabel(route)} rule ${index} for ${matchFact(route.hosts, matches)} (${parts.join(", ")})`;
  });
}

export function wholeOutbound({ protocol, routes, connectionRoutes, breaker }: OutboundPolicy): string[] {
  const isHttp = protocol !== "opaque" && protocol !== "tls";
  return [
    `protocol ${protocol}`,
    ...(isHttp ? routes.flatMap(routeFacts) : []),
    ...(isHttp && protocol !== "detect"
      ? []
      : connectionRoutes.flatMap(routeFacts).map((fact) => `for connections, ${fact}`)),
    ...(breaker && isHttp ? ["a circuit breaker"] : []),
  ];
}

/** The networks of a default policy come from settings that not every user can read. */
function authorizationFact(authorization: Authorization): string[] {
  const { clients, networks, source } = authorization;
  if (!source) return [clients === "anyone" ? "a default for anyone" : "a default for meshed clients"];
  const from = networks.map(({ cidr, except = [] }) => [cidr, ...except].map(formatCidr).join(" except ")).sort();
  return [`${authorizationLabel(authorization)} for ${[clients].flat().sort().join(", ")} from ${from.join(", ")}`];
}

export function wholeInbound(policy: InboundPolicy): string[] {
  const { protocol, authorizations, routes, rateLimit } = policy;
  const own = authorizations.flatMap(authorizationFact);
  const { total, perIdentity, overrides = [] } = rateLimit ?? {};
  return [
    `${policyLabel(policy)} (${protocol})`,
    ...own,
    ...routes
      .filter(({ source }) => source)
      .flatMap((route) => [
        ...route.rules.map(({ matches, filters }, index) =>
          [
            `${routeLabel(route)} rule ${index} for ${matchFact(route.hosts, matches)}`,
            ...filters.map(filterFact),
          ].join(", "),
        ),
        ...route.authorizations
          .flatMap(authorizationFact)
          .flatMap((fact) => (own.includes(fact) ? [] : [`on ${routeLabel(route)}, ${fact}`])),
      ]),
    ...(rateLimit
      ? [
          `a limit of ${total ?? "any"} in all, ${perIdentity ?? "any"} each${overrides.map(({ limit, identities }) => `, ${limit} for ${identities.toSorted()}`).join("")}`,
        ]
      : []),
  ];
}

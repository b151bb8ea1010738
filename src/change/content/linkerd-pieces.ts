import {
  describeClients,
  describeFilter,
  describeNetworks,
  describeRateLimit,
  describeRuleMatches,
  routeName,
} from "../../inspect/policy-facts.js";
import { type Filter, failureOf } from "../../mesh/linkerd/filters.js";
import { type Authorization, authorizationLabel, type InboundPolicy, policyLabel } from "../../mesh/linkerd/inbound.js";
import {
  describeRetry,
  describeTimeouts,
  type OutboundPolicy,
  type OutboundRoute,
  type OutboundRule,
} from "../../mesh/linkerd/outbound.js";
import {
  describeBudget,
  describeCondition,
  heldCondition,
  heldOverrides,
  overridesPolicy,
  type Profile,
} from "../../mesh/linkerd/profile.js";
import { compareText, unique } from "../../support/collections.js";
import { formatDuration } from "../../support/duration.js";
import { capitalize, listOf } from "../../support/text.js";
import { canonical, sortedByContent } from "./canonical.js";
import { endpointsSentence } from "./envoy-facts.js";
import { shortHost, splitSentence } from "./envoy-routes.js";
import type { Fact, Piece } from "./holder.js";

// Linkerd's answers in the form that is compared. It leaves out what only the declared or only the served view knows.

export type Reading = Pick<Piece, "compared" | "facts">;

/** Replicas list routes in different orders, and a proxy picks the most specific whatever its place. */
const byName = <T extends { name: string }>(items: readonly T[]): T[] =>
  sortedByContent(items).sort((a, b) => compareText(a.name, b.name));

const filterLabel = (filter: Filter): string =>
  filter.type === "failure" ? `fails with ${filter.status}` : describeFilter(filter);

const filterSentence = (label: string): string =>
  /^(fails|redirects)/.test(label) ? `It ${label}.` : `${capitalize(label)}.`;

const onHosts = (hosts: readonly string[]): string => (hosts.length > 0 ? ` on ${hosts.join(" or ")}` : "");

export function profileReading(target: string, profile: Profile): Reading {
  const { routes, budget, overrides } = profile;
  const legs = sortedByContent(
    heldOverrides(profile).map(({ authority, weight }) => ({ label: shortHost(authority), weight })),
  );
  const general = overridesPolicy(profile, false)
    ? [
        "A ServiceProfile decides, in place of routes and annotations.",
        `The retry budget is ${describeBudget(budget)}.`,
      ]
    : ["No ServiceProfile decides."];
  return {
    compared: canonical({
      routes: routes.map(({ index: _, condition, ...route }) => ({
        ...route,
        condition: describeCondition(condition),
      })),
      budget,
      overrides: sortedByContent(overrides.map(({ authority, weight }) => ({ name: authority, weight }))),
    }),
    facts: [
      [`calls to ${target}`, [...general, ...(legs.length > 0 ? [splitSentence(legs)] : [])]],
      ...routes.map((route, index): Fact => {
        const earlier = routes[index - 1];
        const sentences = [
          route.timeoutMs ? `The timeout is ${formatDuration(route.timeoutMs)}.` : "The route sets no timeout.",
          route.retryable ? "It is retried." : "It is not retried.",
          ...(earlier ? [`This route is tried after the one for ${describeCondition(earlier.condition)}.`] : []),
        ];
        return [
          `calls to ${target}, profile route ${describeCondition(route.condition)}`,
          heldCondition(route) ? sentences : ["Proxies drop this route."],
        ];
      }),
    ],
  };
}

function ruleForm(rule: OutboundRule) {
  const backends = rule.backends.map(({ authority, weight, filters }) => ({
    name: failureOf(filters) ? "an invalid backend" : authority,
    weight,
    filters: failureOf(filters) ? [] : filters.map(filterLabel),
  }));
  return {
    match: describeRuleMatches(rule),
    backends: byName(backends),
    timeouts: describeTimeouts(rule.timeouts),
    retry: rule.retry && describeRetry(rule.retry),
    filters: rule.filters.map(filterLabel),
  };
}

const routeForms = (routes: readonly OutboundRoute[]) =>
  byName(
    routes.map((route) => ({
      name: routeName(route),
      hosts: route.hosts.toSorted(),
      rules: route.rules.map(ruleForm),
    })),
  );

/** A connection has nothing to match on, though the declared model gives its rules the default match. */
const unmatched = (route: OutboundRoute): OutboundRoute => ({
  ...route,
  rules: route.rules.map((rule) => ({ ...rule, matches: [] })),
});

export function outboundReading(target: string, policy: OutboundPolicy, profile?: Profile): Reading {
  const { protocol, breaker } = policy;
  const [routes, connectionRoutes] = [routeForms(policy.routes), routeForms(policy.connectionRoutes.map(unmatched))];
  const factsOf = (forms: typeof routes, isHttp: boolean): Fact[] =>
    forms.flatMap(({ hosts, rules }) =>
      rules.map(({ match, backends, timeouts, retry, filters }): Fact => {
        const tuning = [
          timeouts.length > 0 ? `It has ${listOf(timeouts)}.` : "There is no timeout.",
          retry ? `It gets ${retry}.` : "It is not retried.",
        ];
        return [
          isHttp ? `calls to ${target}${onHosts(hosts)}, ${match}` : `TCP to ${target}${onHosts(hosts)}`,
          [
            splitSentence(backends.map(({ name, weight }) => ({ label: shortHost(name), weight }))),
            ...(isHttp ? tuning : []),
            ...filters.map(filterSentence),
            ...(profile && overridesPolicy(profile, !isHttp) ? ["A ServiceProfile hides this rule."] : []),
          ],
        ];
      }),
    );
  const general = [
    `The protocol is ${protocol}.`,
    breaker ? `It has a ${breaker} circuit breaker.` : "It has no circuit breaker.",
  ];
  return {
    compared: canonical({ protocol, breaker, routes, connectionRoutes }),
    facts: [[`connections to ${target}`, general], ...factsOf(routes, true), ...factsOf(connectionRoutes, false)],
  };
}

export function endpointsReading(target: string, ports: readonly (number | undefined)[]): Reading {
  return {
    compared: { healthy: ports.length, ports: unique(ports).sort() },
    facts: [[`endpoints of ${target}`, [endpointsSentence(ports.length)]]],
  };
}

const grantForms = (authorizations: readonly Authorization[]) =>
  byName(
    authorizations.map((each) => ({
      name: authorizationLabel(each),
      clients: describeClients(each),
      networks: describeNetworks(each),
    })),
  );

function admitted(grants: ReturnType<typeof grantForms>): string {
  const all = grants.map(({ clients, networks }) =>
    networks.startsWith("0.0.0.0/0") && !networks.includes("except") ? clients : `${clients} from ${networks}`,
  );
  return `It admits ${unique(all).sort().join("; ") || "no one"}.`;
}

export function inboundReading(port: number, policy: InboundPolicy): Reading {
  const { protocol } = policy;
  const authorizations = grantForms(policy.authorizations);
  const routes = byName(
    policy.routes.map((route) => ({
      name: routeName(route),
      hosts: route.hosts.toSorted(),
      rules: route.rules.map((rule) => ({ match: describeRuleMatches(rule), filters: rule.filters.map(filterLabel) })),
      authorizations: grantForms(route.authorizations),
    })),
  );
  const rateLimit = policy.rateLimit && describeRateLimit(policy.rateLimit);
  const general = [
    `It is under ${policyLabel(policy)}.`,
    `The protocol is ${protocol}.`,
    admitted(authorizations),
    ...(rateLimit ? [`It is limited by ${rateLimit}.`] : []),
  ];
  return {
    compared: canonical({ policy: policyLabel(policy), protocol, authorizations, routes, rateLimit }),
    facts: [
      [`connections to inbound port ${port}`, general],
      ...routes.flatMap((route) =>
        route.rules.map(
          ({ match, filters }): Fact => [
            `calls to inbound port ${port}${onHosts(route.hosts)}, ${match}`,
            [admitted([...route.authorizations, ...authorizations]), ...filters.map(filterSentence)],
          ],
        ),
      ),
    ],
  };
}

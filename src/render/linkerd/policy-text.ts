import type { Access, InboundView } from "../../inspect/access.js";
import type { OutboundSection, OutboundView } from "../../inspect/outbound.js";
import type { InboundSection } from "../../inspect/policy.js";
import {
  describeClients,
  describeFilter,
  describeNetworks,
  describeRateLimit,
  describeRuleMatches,
  inboundMatches,
  routeName,
} from "../../inspect/policy-facts.js";
import { fullName, type ObjectRef } from "../../mesh/kube/refs.js";
import type { Authorization } from "../../mesh/linkerd/inbound.js";
import { describeRetry, describeTimeouts, type OutboundRoute, type OutboundRule } from "../../mesh/linkerd/outbound.js";
import { sum } from "../../support/collections.js";
import { listOf, percent } from "../../support/text.js";
import { paintFor, type Terminal } from "../style.js";
import { answerBlocks, heading, indented } from "./parts.js";

const from = (ref: ObjectRef | undefined, terminal: Terminal): string =>
  ref ? paintFor(terminal).dim(`  (${fullName(ref)})`) : "";
const taken = (isTaken: boolean, terminal: Terminal): string =>
  isTaken ? paintFor(terminal).green("  ← the request") : "";

/** `written` is the same rule in the declared view, which alone knows where its settings come from. */
function ruleLines(rule: OutboundRule, written: OutboundRule | undefined, terminal: Terminal): string[] {
  const total = sum(rule.backends.map(({ weight }) => weight));
  return [
    ...rule.backends.map(({ authority, weight, filters }) =>
      [
        `${percent(total > 0 ? weight / total : 0)} to ${authority} (weight ${weight})`,
        ...filters.map(describeFilter),
      ].join(", "),
    ),
    ...describeTimeouts(rule.timeouts).map((text) => text + from(written?.timeoutSource, terminal)),
    ...(rule.retry ? [describeRetry(rule.retry) + from(written?.retrySource, terminal)] : []),
    ...rule.filters.map(describeFilter),
  ];
}

function outboundLines(policy: OutboundView, declared: OutboundView | undefined, terminal: Terminal): string[] {
  const { protocol, parent, breaker, routes, connectionRoutes, matched } = policy;
  const routeLines = (route: OutboundRoute, isConnection: boolean): string[] => {
    const isSame = (other: OutboundRoute): boolean =>
      route.source ? routeName(other) === routeName(route) : !other.source;
    const written = isConnection ? undefined : declared?.routes.find(isSame);
    const rules = route.rules.flatMap((rule, index) => {
      const lines = ruleLines(rule, written?.rules[index], terminal);
      const isTaken = matched?.rule === index && routes[matched.route] === route;
      return isConnection ? lines : [`${describeRuleMatches(rule)}${taken(isTaken, terminal)}`, ...indented(lines)];
    });
    const hosts = route.hosts.length > 0 ? ` on ${route.hosts.join(" or ")}` : "";
    return [
      `${routeName(route)}${hosts}${isConnection && routes.length > 0 ? ", for what is not HTTP" : ""}`,
      ...indented(rules),
    ];
  };
  return [
    `protocol ${protocol}${breaker ? `, circuit breaker (${breaker})` : ""}${from(parent, terminal)}`,
    ...routes.flatMap((route) => routeLines(route, false)),
    ...connectionRoutes.flatMap((route) => routeLines(route, true)),
  ];
}

export function outboundSectionLines(section: OutboundSection, terminal: Terminal): string[] {
  const { authority, asked, askedAs, overriddenBy, declared } = section;
  const warning =
    overriddenBy &&
    `${fullName(overriddenBy)} overrides this: the proxy ignores these routes, timeouts, retries and breakers`;
  return [
    heading(`Outbound policy ${authority}${asked === authority ? "" : ` (${asked})`}`, askedAs, terminal),
    ...indented([
      ...(warning ? [paintFor(terminal).yellow(warning)] : []),
      ...answerBlocks(section, (policy) => outboundLines(policy, declared, terminal), terminal),
    ]),
  ];
}

function inboundLines(policy: InboundView, { caller, declared }: InboundSection, terminal: Terminal): string[] {
  const { server, name, protocol, authorizations, routes, rateLimit, access = [], matched } = policy;
  const paint = paintFor(terminal);
  const written = declared ? [declared, ...declared.routes].flatMap((each) => each.authorizations) : [];
  const grantLines = (grant: Authorization): string[] => {
    const twin = written.find(({ source }) => source && grant.source && fullName(source) === fullName(grant.source));
    return [
      `${grant.source ? fullName(grant.source) : `built-in "${grant.name}"`} admits ${describeClients(grant)}${from(twin?.clientsSource, terminal)}`,
      `  from ${describeNetworks(grant)}${from(twin?.networksSource, terminal)}`,
    ];
  };
  const accessLine = ({ allowed, why }: Access): string =>
    allowed ? paint.green(`✓ allows ${caller}, by ${why}`) : paint.red(`✗ denies ${caller}: ${why}`);
  const accessOn = (route: number | undefined): string[] =>
    access.filter((each) => each.route === route).map(accessLine);
  return [
    `${server ? fullName(server) : `default policy ${name}`}, protocol ${protocol}`,
    ...(rateLimit ? [`rate limit: ${describeRateLimit(rateLimit)}`] : []),
    routes.length > 0 ? "on every route" : "on each connection",
    ...indented([
      ...(authorizations.length > 0 ? authorizations.flatMap(grantLines) : ["no authorization"]),
      ...accessOn(undefined),
    ]),
    ...routes.flatMap((route, index) => [
      `${routeName(route)}: ${inboundMatches(route).join("; ")}${taken(matched === index, terminal)}`,
      ...indented([...route.authorizations.flatMap(grantLines), ...accessOn(index)]),
    ]),
  ];
}

export function inboundSectionLines(section: InboundSection, terminal: Terminal): string[] {
  const { pods, port, namespace } = section;
  const paint = paintFor(terminal);
  return [
    `${paint.bold(`Inbound policy, port ${port}`)}  ${paint.dim(`of ${listOf(pods, 3)} in ${namespace}`)}`,
    ...indented(answerBlocks(section, (policy) => inboundLines(policy, section, terminal), terminal)),
  ];
}

import { rightName } from "../corrections.js";
import { checkLabelValues } from "../metadata.js";
import { checkNetwork } from "../networks.js";
import type { Place } from "../place.js";
import { checkApart, checkRange, checkSomeOf } from "../values.js";
import { checkExportTo, checkHost, checkLabel, checkMilliseconds, checkRe2, isHost, isLabel } from "./values.js";

const RETRY_CONDITIONS = [
  "5xx",
  "gateway-error",
  "reset",
  "reset-before-request",
  "connect-failure",
  "retriable-4xx",
  "refused-stream",
  "retriable-status-codes",
  "retriable-headers",
  "envoy-ratelimited",
  "http3-post-connect-failure",
  "cancelled",
  "deadline-exceeded",
  "internal",
  "resource-exhausted",
  "unavailable",
];

function checkDestination(destination: Place): void {
  const host = destination.at("host");
  if (host.text === "*") host.mustBe("one host, or a wildcard with a domain");
  checkHost(host);
  if (destination.at("subset").isFilled) checkLabel(destination.at("subset"));
  const port = destination.at("port");
  checkRange(port.at("number"), 1, 65535);
  if (port.isSet && !port.at("number").isSet) port.refuse("needs number");
}

function checkSplit(route: Place): void {
  for (const destination of route.each("*.destination")) checkDestination(destination);
  for (const weight of route.each("*.weight")) checkRange(weight, 0);
  if (route.items.length > 1 && !route.each("*.weight").some(({ isFilled }) => isFilled))
    route.refuse("needs a weight above 0, since it has several destinations");
}

function checkMatch(match: Place): void {
  for (const matcher of match.each(
    "uri",
    "scheme",
    "method",
    "authority",
    "headers.*",
    "queryParams.*",
    "withoutHeaders.*",
  )) {
    const regex = matcher.at("regex");
    if (regex.text === "") regex.refuse("must not be empty");
    // Under withoutHeaders, a lone * stands for any value.
    if (regex.text !== "*" || matcher.parent?.key !== "withoutHeaders") checkRe2(regex);
    if (matcher.key !== "uri" && matcher.at("prefix").text === "") matcher.at("prefix").refuse("must not be empty");
  }
}

function checkRetries(retries: Place): void {
  checkRange(retries.at("attempts"), 0);
  if (!retries.at("attempts").isFilled && (retries.at("perTryTimeout").isSet || retries.at("retryOn").isFilled))
    retries.refuse("needs attempts above 0 for its other settings");
  const { text } = retries.at("retryOn");
  const isKnown = (condition: string): boolean => RETRY_CONDITIONS.includes(condition) || /^[1-5]\d\d$/.test(condition);
  if (!text || text.split(",").every(isKnown)) return;
  const meant = text
    .split(",")
    .map((each) => (isKnown(each.trim()) ? each.trim() : rightName(each.trim(), RETRY_CONDITIONS)));
  retries
    .at("retryOn")
    .mustBe(
      "Envoy's retry conditions or status codes, with commas and no spaces",
      meant.includes(undefined) ? undefined : meant.join(),
    );
}

function checkHttpRule(rule: Place): void {
  if (rule.at("delegate").isSet) checkApart(rule, "delegate", ["route", "redirect"]);
  else {
    checkSomeOf(rule, ["route", "redirect", "directResponse", "delegate"]);
    checkApart(rule, "redirect", ["route", "fault", "rewrite", "directResponse"]);
    checkApart(rule, "directResponse", ["route", "fault", "rewrite"]);
    checkApart(rule, "mirror", ["mirrors"]);
  }
  for (const match of rule.each("match.*")) checkMatch(match);
  for (const mirror of rule.each("mirror", "mirrors.*.destination")) checkDestination(mirror);
  for (const retries of rule.each("retries")) checkRetries(retries);
  for (const rewrite of rule.each("rewrite")) {
    checkSomeOf(rewrite, ["uri", "uriRegexRewrite", "authority"]);
    checkApart(rewrite, "uri", ["uriRegexRewrite"]);
    checkRe2(rewrite.at("uriRegexRewrite").at("match"));
  }
  checkSomeOf(rule.at("redirect"), ["uri", "authority", "scheme", "port", "derivePort", "prefixRewrite"]);
  checkSomeOf(rule.at("fault"), ["abort", "delay"]);
  for (const code of rule.each("redirect.redirectCode")) if (code.isFilled) checkRange(code, 300, 399);
  for (const status of rule.each("fault.abort.httpStatus", "directResponse.status")) checkRange(status, 200, 600);
  for (const share of rule.each("fault.*.percentage.value", "mirrorPercentage.value", "mirrors.*.percentage.value"))
    checkRange(share, 0, 100);
  for (const time of rule.each("timeout", "retries.perTryTimeout", "fault.delay.fixedDelay")) checkMilliseconds(time);
  for (const regex of rule.each("corsPolicy.allowOrigins.*.regex")) checkRe2(regex);
}

function checkGatewayNames(names: Place): void {
  for (const name of names.items) {
    const parts = (name.text ?? "mesh").split("/");
    if (parts.length === 1 ? !isHost(parts[0] ?? "") : parts.length > 2 || !parts.every(isLabel))
      name.mustBe("mesh, a Gateway's name, or NAMESPACE/NAME");
    // istiod reads no further than the first name without a namespace.
    if (parts.length === 1) return;
  }
}

const covers = (wide: string, host: string): boolean =>
  wide === host || (wide.startsWith("*") && host.endsWith(wide.slice(1)));

function checkHosts(spec: Place): void {
  const hosts = spec.each("hosts.*");
  const isForGateway = spec.each("gateways.*").some(({ text }) => text !== "mesh");
  for (const [index, host] of hosts.entries()) {
    const { text = "" } = host;
    if (!isForGateway || !text.includes("_")) checkHost(host, true);
    if (text === "*" && !isForGateway)
      host.refuse('is "*", which only a VirtualService that is bound to a Gateway may have');
    const earlier = hosts
      .slice(0, index)
      .find((other) => covers(other.text ?? "", text) || covers(text, other.text ?? ""));
    if (earlier) host.refuse(`overlaps ${earlier.field}`);
  }
  for (const name of spec.each("tls.*.match.*.sniHosts.*"))
    if (!hosts.some(({ text = "" }) => covers(text, name.text ?? text))) name.mustBe("covered by one of spec.hosts");
  if (hosts.length === 0 && ["gateways", "tls", "tcp"].some((key) => spec.at(key).isFilled))
    spec.at("hosts").refuse("is required, except in a delegate, which has only http rules and no gateways");
}

export function checkVirtualService(root: Place): void {
  const spec = root.at("spec");
  checkHosts(spec);
  checkSomeOf(spec, ["http", "tcp", "tls"]);
  checkExportTo(root);
  for (const names of spec.each("gateways", "http.*.match.*.gateways")) checkGatewayNames(names);
  for (const rule of spec.each("http.*")) checkHttpRule(rule);
  for (const rule of spec.each("tcp.*", "tls.*")) checkSomeOf(rule, ["route"]);
  for (const rule of spec.each("tls.*")) checkSomeOf(rule, ["match"]);
  for (const route of spec.each("http.*.route", "tcp.*.route", "tls.*.route")) checkSplit(route);
  for (const match of spec.each("http.*.match.*", "tcp.*.match.*", "tls.*.match.*")) {
    checkRange(match.at("port"), 0, 65535);
    checkLabelValues(match.at("sourceLabels"));
    for (const subnet of match.each("destinationSubnets.*")) checkNetwork(subnet);
  }
}

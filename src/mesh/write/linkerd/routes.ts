import { optional } from "../../../evidence/attempt.js";
import { POLICY_GROUP } from "../../../evidence/linkerd/resources.js";
import { parseGoDuration } from "../../../support/duration.js";
import { compileRustRegex } from "../../../support/rust-regex.js";
import { parseRetry, parseTimeouts } from "../../linkerd/annotations.js";
import { rightDuration } from "../corrections.js";
import type { Place } from "../place.js";
import { checkGoDuration } from "../values.js";

// What policy-validator checks of a route, in Linkerd's own group or the Gateway API's.

const HEADER_NAME = /^[-\w!#$%&'*+.^`|~]+$/;
/** The validator admits, unchecked, a Gateway API route that it cannot parse. */
const PARSED_FILTERS = /^(Re(quest|sponse)HeaderModifier|RequestMirror|RequestRedirect|URLRewrite|ExtensionRef)$/;

/** A cluster without Linkerd admits what only its validator refuses, so a route is held to that only if it names Linkerd. */
export function isForLinkerd(root: Place): boolean {
  const namesLinkerd =
    root.each("spec.parentRefs.*.group").some(({ text }) => text === "core" || text === POLICY_GROUP) ||
    root.each("metadata.annotations.*").some(({ key }) => String(key).includes("linkerd.io/"));
  const filters = root.each("spec.rules.*.filters.*.type", "spec.rules.*.backendRefs.*.filters.*.type");
  return namesLinkerd && filters.every(({ text }) => PARSED_FILTERS.test(text ?? ""));
}

function checkAnnotations(annotations: Place, isGrpc: boolean): void {
  for (const annotation of annotations.entries) {
    const { key, text } = annotation;
    if (text === undefined) continue;
    // One at a time, since a group's parser stops at its first fault.
    const flawIn = (value: string): string | undefined =>
      (parseTimeouts({ [key]: value }).flaw ?? parseRetry({ [key]: value }, isGrpc).flaw)?.why;
    const expected = flawIn(text)?.replace(/^.*, and must be /s, "");
    const correction = [rightDuration(text), text.replaceAll(" ", "")].find(
      (each) => expected && each && !flawIn(each),
    );
    if (expected) annotation.mustBe(expected, correction);
  }
}

function checkAbsolute(path: Place): void {
  if (path.text?.startsWith("/") === false) path.mustBe("a path that starts with /", `/${path.text}`);
}

function checkMatch(match: Place): void {
  for (const matcher of match.each("path", "headers.*", "queryParams.*")) {
    const value = matcher.at("value");
    if (matcher.at("type").text === "RegularExpression") {
      const compiled = optional(() => compileRustRegex(value.text ?? ""));
      if (compiled?.valid === false) value.mustBe(`a regex in Rust's dialect: ${compiled.reason}`);
    } else if (matcher.key === "path") checkAbsolute(value);
  }
  if (match.at("method").at("type").text === "RegularExpression")
    match.at("method").at("type").mustBe("Exact, since Linkerd matches no RPC by a regex");
}

function checkFilter(filter: Place): void {
  for (const name of filter.each("requestHeaderModifier.remove.*", "responseHeaderModifier.remove.*"))
    if (!HEADER_NAME.test(name.text ?? "a")) name.mustBe("a header's name, with no space or colon");
  for (const path of filter.each("requestRedirect.path.replaceFullPath", "requestRedirect.path.replacePrefixMatch"))
    checkAbsolute(path);
}

/** The CRD of Linkerd's own kind leaves these to the validator. */
function checkOwnRule(rule: Place): void {
  for (const filter of rule.each("filters.*")) {
    const key = filter.at("type").text?.replace(/^R/, "r") ?? "";
    if (/^request(HeaderModifier|Redirect)$/.test(key) && !filter.at(key).isSet) filter.at(key).refuse("is required");
  }
  const [request, backend] = ["request", "backendRequest"].map((key) => {
    const timeout = rule.at("timeouts").at(key);
    // The validator counts in more bits than Go, so it takes any length of time.
    const ms = parseGoDuration(timeout.text ?? "") ?? checkGoDuration(timeout);
    if (ms !== undefined && ms < 0) timeout.mustBe("zero or more");
    return ms;
  });
  if (request !== undefined && backend !== undefined && backend > request)
    rule.at("timeouts").at("backendRequest").mustBe("no longer than timeouts.request");
}

export function checkLinkerdRoute(root: Place): undefined {
  const kind = root.at("kind").text;
  const isOwn = root.at("apiVersion").text?.startsWith(POLICY_GROUP);
  const parentsOf = (groups: readonly string[], parentKind: string): Place[] =>
    root
      .each("spec.parentRefs.*")
      .filter(
        (each) => groups.includes(each.at("group").text ?? "") && each.at("kind").text?.toLowerCase() === parentKind,
      );
  const networks = parentsOf([POLICY_GROUP], "egressnetwork");
  for (const parent of networks)
    if (!parent.at("port").isSet) parent.at("port").refuse("is required for an EgressNetwork");
  const rules = root.at("spec").at("rules");
  if (kind === "TLSRoute" || kind === "TCPRoute") {
    if (rules.items.length > 1) rules.refuse(`has ${rules.items.length} rules, and Linkerd takes one in a ${kind}`);
    return;
  }
  if (networks.length + parentsOf(["", "core"], "service").length > 0)
    checkAnnotations(root.at("metadata").at("annotations"), kind === "GRPCRoute");
  for (const match of rules.each("*.matches.*")) checkMatch(match);
  for (const filter of rules.each("*.filters.*")) checkFilter(filter);
  if (isOwn) for (const rule of rules.each("*")) checkOwnRule(rule);
  else
    for (const backend of rules.each("*.backendRefs.*"))
      if (backend.at("group").text === "core" && backend.at("kind").text === "Service" && !backend.at("port").isSet)
        backend.at("port").refuse("is required for a Service");
}

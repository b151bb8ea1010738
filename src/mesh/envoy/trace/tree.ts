import {
  type Any,
  contentOf,
  type ExtensionConfig,
  type JsonObject,
  type Messages,
  unpack,
} from "../../../evidence/envoy/messages.js";
import { stringMatches } from "../../../evidence/envoy/string-match.js";
import type { Inspection } from "./listener.js";
import { refuseUnknownFields, unknownStep } from "./logic.js";
import { inCidr, isLocalCaller, knownIp, sentValue } from "./matchers.js";
import { type NameType, namesOfType } from "./names.js";
import { type Place, type Stream, within } from "./types.js";

// The generic matcher, which can choose a filter chain, a route or an RBAC action.

export type Tree = Messages["xds.type.matcher.v3.Matcher"];
type OnMatch = Messages["xds.type.matcher.v3.Matcher.OnMatch"];
type Predicate = Messages["xds.type.matcher.v3.Matcher.MatcherList.Predicate"];
type Input = { typed_config?: Any } | undefined;

/** `seen` is known only while a filter chain is chosen. */
type Subject = Stream & { seen?: Inspection };

function namesIn(type: NameType, { tls }: Stream): string | undefined {
  if (tls) return namesOfType(type, tls.principals).join() || undefined;
  throw unknownStep(
    "matcher certificate",
    "a matcher tree reads the certificate of a plaintext call, and then may give up",
  );
}

/** Undefined where there is no such value, and then no test of it holds. */
const INPUTS: Record<string, (subject: Subject, config: JsonObject) => string | undefined> = {
  HttpRequestHeaderMatchInput: (stream, { header_name }) => sentValue(String(header_name).toLowerCase(), stream),
  DestinationIPInput: ({ ip }) => knownIp(ip, "destination"),
  DestinationPortInput: ({ port }) => String(port),
  SourceIPInput: ({ request, remoteIp, sourceIp }) => knownIp(request ? remoteIp : sourceIp, "source"),
  DirectSourceIPInput: ({ sourceIp }) => knownIp(sourceIp, "source"),
  SourceTypeInput: (stream) => (isLocalCaller(stream) ? "local" : undefined),
  ServerNameInput: ({ sni }) => sni || undefined,
  UriSanInput: (stream) => namesIn("URI", stream),
  DnsSanInput: (stream) => namesIn("DNS", stream),
};

function valueOfInput(input: Input, subject: Subject): string | undefined {
  const { type, message } = contentOf(input?.typed_config);
  const kind = type.slice(type.lastIndexOf(".") + 1);
  const { seen } = subject;
  if (seen && kind === "TransportProtocolInput") return seen.transport;
  if (seen && kind === "ApplicationProtocolInput") return seen.protocols.map((name) => `'${name}'`).join() || undefined;
  if (Object.hasOwn(INPUTS, kind)) return INPUTS[kind]?.(subject, message);
  throw unknownStep(`matcher ${kind}`, `a matcher tree reads ${kind}, which is not modelled`);
}

const unknownMatcher = ({ name }: ExtensionConfig): Error =>
  unknownStep(`matcher ${name}`, `a matcher tree uses the extension ${name}`);

function holds(predicate: Predicate, subject: Subject): boolean {
  const { single_predicate: single = {}, or_matcher, and_matcher, not_matcher } = predicate;
  // In order, since an input that is not there can stop the whole tree, whatever the later predicates say.
  if (or_matcher) return (or_matcher.predicate ?? []).some((each) => holds(each, subject));
  if (and_matcher) return (and_matcher.predicate ?? []).every((each) => holds(each, subject));
  if (not_matcher) return !holds(not_matcher, subject);
  if (!single.value_match) throw unknownMatcher(single.custom_match ?? {});
  const value = valueOfInput(single.input, subject);
  return value !== undefined && stringMatches(single.value_match, value);
}

/** The branches of a map that fit, the closest first. */
function mapBranches(tree: Place<Tree>, subject: Subject): Place<OnMatch | undefined>[] {
  const { input, exact_match_map, prefix_match_map, custom_match } = tree.value.matcher_tree ?? {};
  const value = valueOfInput(input, subject);
  if (value === undefined) return [];
  if (!custom_match) {
    const field = exact_match_map ? "exact_match_map" : "prefix_match_map";
    return Object.entries((exact_match_map ?? prefix_match_map)?.map ?? {})
      .filter(([key]) => (exact_match_map ? key === value : value.startsWith(key)))
      .sort(([a], [b]) => b.length - a.length)
      .map(([key, branch]) => within(tree, branch, "matcher_tree", field, "map", key));
  }
  const byIp = unpack(custom_match.typed_config, "xds.type.matcher.v3.IPMatcher");
  if (!byIp) throw unknownMatcher(custom_match);
  return (byIp.range_matchers ?? [])
    .flatMap(({ ranges = [], on_match, exclusive }, index) =>
      ranges.flatMap((range) =>
        inCidr(range, value, "source") ? [{ bits: range.prefix_len ?? 0, on_match, exclusive, index }] : [],
      ),
    )
    .sort((a, b) => b.bits - a.bits)
    .filter(({ exclusive, bits }, _, [closest]) => !exclusive || bits === closest?.bits)
    .map(({ on_match, index }) =>
      within(tree, on_match, "matcher_tree", "custom_match", "typed_config", "range_matchers", index, "on_match"),
    );
}

function* branchesOf(tree: Place<Tree>, subject: Subject): Generator<Place<OnMatch | undefined>> {
  const { matcher_list, matcher_tree, on_no_match } = tree.value;
  refuseUnknownFields(tree.value, "matcher tree");
  for (const [index, { predicate = {}, on_match }] of (matcher_list?.matchers ?? []).entries()) {
    if (holds(predicate, subject)) yield within(tree, on_match, "matcher_list", "matchers", index, "on_match");
  }
  if (matcher_tree) yield* mapBranches(tree, subject);
  yield within(tree, on_no_match, "on_no_match");
}

/** A branch whose own tree finds nothing is backed out of. */
export function actionOf(tree: Place<Tree>, subject: Subject): Place<ExtensionConfig> | undefined {
  for (const branch of branchesOf(tree, subject)) {
    const { action, matcher, keep_matching } = branch.value ?? {};
    if (keep_matching) continue;
    const found = matcher
      ? actionOf(within(branch, matcher, "matcher"), subject)
      : action && within(branch, action, "action");
    if (found) return found;
  }
  return undefined;
}

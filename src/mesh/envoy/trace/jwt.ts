import type { JsonObject, Messages } from "../../../evidence/envoy/messages.js";
import { type JWT_AUTHN, JWT_METADATA, WITHHELD } from "../../../evidence/envoy/tokens.js";
import type { NameValue } from "../../../evidence/redactor.js";
import { checkTokens, type TokenCheck, type TokenFault } from "./jwt-tokens.js";
import { unknownStep } from "./logic.js";
import { headerValue } from "./matchers.js";
import { type HttpStream, routeMatches } from "./route.js";
import { type Ending, type FilterUse, type Place, type Request, type Stream, within } from "./types.js";

type Config = Messages[typeof JWT_AUTHN];
type Requirement = Messages["envoy.extensions.filters.http.jwt_authn.v3.JwtRequirement"];

export interface Verdict {
  /** The check that fails the requirement. */
  failed?: TokenCheck;
  passed: TokenCheck[];
}

const DETAILS: Record<TokenFault, string> = {
  missing: "the call has no token",
  malformed: "the call's token is not a JWT",
  issuer: "the token's issuer is not accepted",
  expired: "the token has expired",
  early: "the token is not valid yet",
  audience: "the token's audience is not accepted",
  "no-key": "no key fits the token's key id and algorithm",
  invalid: "the token's signature does not verify",
};

/** A missing token says the least, and another issuer's token little more. */
function mostTelling(verdicts: readonly Verdict[]): TokenCheck | undefined {
  const failures = verdicts.flatMap(({ failed }) => failed ?? []);
  const weight = ({ fault }: TokenCheck): number => (fault === "missing" ? 0 : fault === "issuer" ? 1 : 2);
  return failures.toSorted((a, b) => weight(a) - weight(b)).at(-1);
}

function anyOf(verdicts: readonly Verdict[], excuses: readonly Requirement[]): Verdict {
  const failed = mostTelling(verdicts);
  const isExcused = excuses.some((each) => each.allow_missing_or_failed || failed?.fault === "missing");
  return verdicts.find((verdict) => !verdict.failed) ?? { failed: isExcused ? undefined : failed, passed: [] };
}

const isExcuse = (each: Requirement): boolean => Boolean(each.allow_missing ?? each.allow_missing_or_failed);

function meet(requirement: Requirement, providers: NonNullable<Config["providers"]>, request: Request): Verdict {
  const { requires_any, requires_all, provider_and_audiences: narrowed } = requirement;
  const meetEach = (all: readonly Requirement[]): Verdict[] => all.map((each) => meet(each, providers, request));
  const name = requirement.provider_name ?? narrowed?.provider_name;
  if (name !== undefined) {
    const check = checkTokens(name, providers[name] ?? {}, request, narrowed?.audiences);
    return check.fault ? { failed: check, passed: [] } : { passed: [check] };
  }
  if (requires_all) {
    const verdicts = meetEach(requires_all.requirements ?? []);
    return verdicts.find(({ failed }) => failed) ?? { passed: verdicts.flatMap(({ passed }) => passed) };
  }
  const options = requires_any?.requirements ?? (isExcuse(requirement) ? [requirement] : []);
  if (options.length === 0 && Object.keys(requirement).length > 0)
    throw unknownStep("jwt requirement", "a JWT filter has a kind of requirement that is not modelled");
  const named = options.filter((each) => !isExcuse(each));
  const everyProvider = options.length > 0 ? Object.keys(providers).map((provider_name) => ({ provider_name })) : [];
  return anyOf(meetEach(named.length > 0 ? named : everyProvider), options.filter(isExcuse));
}

function requirementOf({ config, override }: FilterUse, stream: HttpStream): Requirement | undefined {
  const { rules = [], requirement_map = {}, filter_state_rules, bypass_cors_preflight }: Config = config.value;
  const isPreflight =
    stream.request.method === "OPTIONS" &&
    ["origin", "access-control-request-method"].every((name) => headerValue(name, stream));
  if (bypass_cors_preflight && isPreflight) return undefined;
  if (override) return requirement_map[String(override.value.requirement_name)];
  if (filter_state_rules) throw unknownStep("jwt requirement", "a JWT filter picks its requirement by filter state");
  const rule = rules.find(({ match = {} }) => routeMatches(match, stream));
  return rule?.requires ?? requirement_map[rule?.requirement_name ?? ""];
}

/** `stream` is the call as it reaches the filter. */
export function tokenVerdict(use: FilterUse, stream: Stream): Verdict {
  const { request } = stream;
  const requirement = request && requirementOf(use, { ...stream, request });
  const { providers = {} }: Config = use.config.value;
  return request && requirement ? meet(requirement, providers, request) : { passed: [] };
}

function payloadOf({ provider, token }: TokenCheck): JsonObject {
  const lists = provider.normalize_payload_in_metadata?.space_delimited_claims ?? [];
  const claims = Object.entries(token?.claims ?? {}).map(([name, value]) => [
    name,
    lists.includes(name) && typeof value === "string" && value !== WITHHELD ? value.split(" ").filter(Boolean) : value,
  ]);
  return provider.payload_in_metadata ? { [provider.payload_in_metadata]: Object.fromEntries(claims) } : {};
}

/** The token is taken off the request unless the provider forwards it, and claims may be copied to headers. */
function forwarded(request: Request, { provider, place, token }: TokenCheck): Request {
  const copies = (provider.claim_to_headers ?? []).filter(
    ({ claim_name = "" }) => token?.claims[claim_name.replace(/\..*/, "")],
  );
  const added = [provider.forward_payload_header, ...copies.map(({ header_name }) => header_name)].flatMap(
    (name): NameValue[] => (name ? [[name.toLowerCase(), "redacted-claim"]] : []),
  );
  const isTaken = (kind: string, name = ""): boolean => !provider.forward && place?.in === kind && place.name === name;
  const [path = "", query = ""] = request.path.split(/\?(.*)/s);
  const kept = query
    .split("&")
    .filter((pair) => !isTaken("query", pair.split("=")[0]))
    .join("&");
  return {
    ...request,
    path: kept ? `${path}?${kept}` : path,
    headers: [...request.headers.filter(([name]) => !isTaken("header", name)), ...added],
  };
}

export function authenticate(use: FilterUse, stream: Stream): Ending | undefined {
  const { failed, passed } = tokenVerdict(use, stream);
  if (failed?.fault) {
    const place: Place = within(use.config, failed.provider, "providers", failed.name);
    return {
      why: "unauthenticated",
      status: failed.fault === "audience" ? 403 : 401,
      detail: DETAILS[failed.fault],
      place,
    };
  }
  if (passed.some(({ token }) => !token?.signature))
    stream.doubts.push(
      unknownStep(
        "jwt signature",
        "the proxy fetches the issuer's keys itself, so the token's signature cannot be checked",
      ),
    );
  stream.metadata = { ...stream.metadata, [JWT_METADATA]: Object.assign({}, ...passed.map(payloadOf)) };
  stream.request &&= passed.reduce(forwarded, stream.request);
  return undefined;
}

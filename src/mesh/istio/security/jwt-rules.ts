import type { Resource } from "../../../evidence/envoy/resources.js";
import { JWT_AUTHN, JWT_METADATA, type JwtProvider } from "../../../evidence/envoy/tokens.js";
import { byType, walk } from "../../../evidence/envoy/walk.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { JwtRule, RequestAuthentication } from "../../../evidence/istio/objects.js";
import { REQUEST_AUTHENTICATIONS } from "../../../evidence/istio/resources.js";
import { nearest } from "../../../support/nearest.js";
import { tokenVerdict } from "../../envoy/trace/jwt.js";
import type { TokenCheck } from "../../envoy/trace/jwt-tokens.js";
import type { FilterUse } from "../../envoy/trace/types.js";
import { type ObjectRef, refOf } from "../../kube/refs.js";
import type { Hop } from "../hops.js";
import { patchBehind } from "../patches/behind.js";
import { type Attached, attachedTo } from "./attachment.js";

export const jwtFilterOn = ({ trace }: Hop): FilterUse | undefined =>
  trace.filters.findLast(({ type }) => type === JWT_AUTHN);

export function providersOn(hop: Hop): JwtProvider[] {
  return Object.values(jwtFilterOn(hop)?.config.value.providers ?? {}) as JwtProvider[];
}

/** The issuers for which a proxy holds istiod's placeholder. */
export function keylessIssuersIn(resources: readonly Resource[]): string[] {
  const issuers = new Set<string>();
  const visit = byType({
    "envoy.extensions.filters.http.jwt_authn.v3.JwtProvider": (provider: JwtProvider) => {
      if (provider["@placeholder"]) issuers.add(provider.issuer ?? "");
    },
  });
  for (const resource of resources)
    if (resource.type === "lds") walk("envoy.config.listener.v3.Listener", resource.body, visit);
  return [...issuers];
}

export function authenticationsAt({ pod, call }: Hop, evidence: Evidence): Attached<RequestAuthentication> {
  return attachedTo(REQUEST_AUTHENTICATIONS, pod, call, evidence);
}

export interface DeclaredRule {
  ref: ObjectRef;
  rule: JwtRule;
}

/** The rule that istiod made this provider from. */
export function ruleBehind(provider: JwtProvider, hop: Hop, evidence: Evidence): DeclaredRule | undefined {
  return authenticationsAt(hop, evidence)
    .applied.flatMap((object) =>
      (object.spec.jwtRules ?? []).map((rule, index) => ({ rule, ref: refOf(object, `spec.jwtRules[${index}]`) })),
    )
    .find(
      ({ rule }) =>
        rule.issuer === provider.issuer &&
        String(rule.audiences ?? []) === String(provider.audiences ?? []) &&
        [undefined, provider.local_jwks?.inline_string].includes(rule.jwks),
    );
}

/** Why a JWT filter turns a call away. With none of the last three, nothing that is declared now accounts for it. */
export interface Refusal {
  check: TokenCheck;
  declared?: DeclaredRule;
  patch?: ObjectRef;
  /** A namespace that may hold the rule, and that this user may not read. */
  hiddenIn?: string;
}

/** For a hop whose ending is "unauthenticated". */
export function refusalAt(hop: Hop, evidence: Evidence): Refusal | undefined {
  const { stream, ending } = hop.trace;
  const filter = jwtFilterOn(hop);
  const check = filter && tokenVerdict(filter, stream).failed;
  if (!check) return undefined;
  const { applied, hidden } = authenticationsAt(hop, evidence);
  const issuers = applied.flatMap(({ spec }) => spec.jwtRules ?? []).map(({ issuer }) => issuer);
  const isAcceptedNow = check.fault === "issuer" && issuers.some((issuer) => issuer === check.token?.claims.iss);
  if (isAcceptedNow) return { check };
  // Of several issuers, the one that is nearly the token's is the one to correct.
  const meant = check.fault === "issuer" ? nearest(String(check.token?.claims.iss), issuers.map(String)) : undefined;
  const provider = providersOn(hop).find(({ issuer }) => meant && issuer === meant) ?? check.provider;
  const declared = ruleBehind(provider, hop, evidence);
  if (declared) return { check, declared };
  const patch = ending?.place && patchBehind(hop, ending.place, evidence);
  return patch ? { check, patch } : { check, hiddenIn: hidden[0] };
}

/** The hop has verified one. */
export const hasToken = ({ trace }: Hop): boolean => trace.stream.metadata[JWT_METADATA]?.payload !== undefined;

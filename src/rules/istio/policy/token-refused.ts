import type { JwtRule } from "../../../evidence/istio/objects.js";
import { audiencesOf, type TokenCheck } from "../../../mesh/envoy/trace/jwt-tokens.js";
import type { Hop } from "../../../mesh/istio/hops.js";
import { providersOn, refusalAt } from "../../../mesh/istio/security/jwt-rules.js";
import { shortName, withField } from "../../../mesh/kube/refs.js";
import { formatRelative } from "../../../support/duration.js";
import { capitalize, listOf, plural } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { refusalBy } from "../security-subjects.js";
import { hopsEnding } from "../subjects.js";
import { ownerOf } from "../wording.js";

/** What istiod serves when it cannot fetch an issuer's keys, by the start of its modulus or, in older releases, its id. */
const PLACEHOLDER_KEY = /^0xObjM0UvS_o$|IstiodFailedToFetchJwksUri/;

interface Advice {
  /** Of the JWT rule. Empty where the token is at fault and the rule is not. */
  field: string;
  seen?: string;
  help: string;
}

function adviceOn(
  { fault, token, provider, place }: TokenCheck,
  rule: JwtRule | undefined,
  hop: Hop,
  now: number,
): Advice {
  if (!token)
    return {
      field: "",
      seen: place && `it is in ${place.in} ${place.name}`,
      help: "Send a JWT there: three base64url parts, with nothing around them.",
    };
  const { claims, keyId, keys, algorithm } = token;
  const when = (seconds: unknown): string => formatRelative(Number(seconds) * 1000 - now);
  const keysField = rule?.jwks ? ".jwks" : ".jwksUri";
  switch (fault) {
    case "expired":
      return {
        field: "",
        seen: `its end was ${when(claims.exp)}`,
        help: "Get a fresh token. The rule is right to refuse this one.",
      };
    case "early":
      return { field: "", seen: `its start is ${when(claims.nbf)}`, help: "Check the issuer's clock." };
    case "issuer":
      return {
        field: ".issuer",
        seen: `its issuer is ${claims.iss ?? "unset"}, and the proxy accepts ${listOf(providersOn(hop).map(({ issuer }) => String(issuer)))}`,
        help: "If that issuer is trusted, write it exactly as the token does, down to a last slash.",
      };
    case "audience":
      return {
        field: ".audiences",
        seen: `it is for ${listOf(audiencesOf(token)) || "no audience"}, and the proxy accepts ${listOf(provider.audiences ?? [])}`,
        help: "Add the token's audience, or ask the issuer for a token for one of these.",
      };
  }
  if (keys.some((key) => PLACEHOLDER_KEY.test(key)))
    return {
      field: keysField,
      seen: `the proxy checks it against the placeholder that istiod serves when it cannot fetch the keys from ${rule?.jwksUri ?? "the issuer"}`,
      help: "Correct the address, or let istiod reach it: istiod fetches the keys, and until it can, every token is refused.",
    };
  return {
    field: keysField,
    seen: `it is signed with ${algorithm}${keyId ? ` under key ${keyId}` : ""}, and the proxy holds ${plural(keys.length, "key")}${keyId && keys.length > 0 ? `: ${listOf(keys)}` : ""}`,
    help: "If the issuer has changed its keys, update them here. Otherwise the token is not that issuer's.",
  };
}

export const tokenRefused = defineRule({
  id: "istio/token-refused",
  axis: "policy",
  stage: "server",
  stream: "lds",
  views: ["declared", "held"],
  page: {
    title: "The proxy refuses the call's JWT",
    cause:
      "A RequestAuthentication lets a call without a token pass, and answers 401 to one whose token is malformed, out of date, from another issuer or signed with another key; for another audience it answers 403. Pass the token with `-H`. It is verified against the keys that the proxy holds, and a recording keeps only the outcome, its issuer, audience and times, and the claims that the proxy's rules read. Where the proxy fetches the keys itself, the signature is unknown.",
    fix: "Send a good token, or correct the rule's issuer, audiences or keys.",
  },
  subjects: only(hopsEnding("unauthenticated"), ({ call }) => call.origin === "named"),
  check(hop, evidence) {
    const { check, declared, patch, hiddenIn } = refusalAt(hop, evidence) ?? {};
    const source = declared?.ref ?? patch;
    if (!check || (!source && !hiddenIn)) return [];
    const { outcome, common } = refusalBy(hop);
    const { field, seen, help } = adviceOn(check, declared?.rule, hop, evidence.now);
    return [
      {
        ...common,
        culprit: declared
          ? withField(declared.ref, `${declared.ref.field}${field}`)
          : (patch ?? ownerOf(hop, evidence)),
        message: `${capitalize(hop.ending.detail)}, so under ${source ? shortName(source) : `a rule in namespace ${hiddenIn}, which you may not read,`} ${outcome}.`,
        evidence: seen
          ? [{ source: "the call's token", detail: seen }]
          : [fromProxies(hop.pods, "its JWT filter requires a token")],
        help,
      },
    ];
  },
});

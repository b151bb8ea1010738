import { isPlaceholderKey } from "../../../evidence/envoy/tokens.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { JwtRule } from "../../../evidence/istio/objects.js";
import { REQUEST_AUTHENTICATIONS } from "../../../evidence/istio/resources.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import type { Question } from "../../../evidence/question.js";
import { audiencesOf, type TokenCheck } from "../../../mesh/envoy/trace/jwt-tokens.js";
import type { End } from "../../../mesh/istio/ends.js";
import { dumpOf, type Hop } from "../../../mesh/istio/hops.js";
import { attachedTo } from "../../../mesh/istio/security/attachment.js";
import { keylessIssuersIn, providersOn, refusalAt } from "../../../mesh/istio/security/jwt-rules.js";
import { eachProxy } from "../../../mesh/istio/sync/connection.js";
import { refOf, shortName, withField } from "../../../mesh/kube/refs.js";
import { formatRelative } from "../../../support/duration.js";
import { capitalize, listOf, plural } from "../../../support/text.js";
import { anyOf, type Draft, defineRule, only } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { refusalBy } from "../security-subjects.js";
import { type EndedHop, ends, hopsEnding } from "../subjects.js";
import { ownerOf } from "../wording.js";

const MEND_ADDRESS =
  "Correct the address, or let istiod reach it: istiod fetches the keys, and until it can, every token is refused.";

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
  if (keys.some(isPlaceholderKey))
    return {
      field: keysField,
      seen: `the proxy checks it against the placeholder that istiod serves when it cannot fetch the keys from ${rule?.jwksUri ?? "the issuer"}`,
      help: MEND_ADDRESS,
    };
  return {
    field: keysField,
    seen: `it is signed with ${algorithm}${keyId ? ` under key ${keyId}` : ""}, and the proxy holds ${plural(keys.length, "key")}${keyId && keys.length > 0 ? `: ${listOf(keys)}` : ""}`,
    help: "If the issuer has changed its keys, update them here. Otherwise the token is not that issuer's.",
  };
}

function atHop(hop: EndedHop, evidence: Evidence): Draft[] {
  const { check, declared, patch, hiddenIn } = refusalAt(hop, evidence) ?? {};
  const source = declared?.ref ?? patch;
  if (!check || (!source && !hiddenIn)) return [];
  const { outcome, common } = refusalBy(hop);
  const { field, seen, help } = adviceOn(check, declared?.rule, hop, evidence.now);
  return [
    {
      ...common,
      culprit: declared ? withField(declared.ref, `${declared.ref.field}${field}`) : (patch ?? ownerOf(hop, evidence)),
      message: `${capitalize(hop.ending.detail)}, so under ${source ? shortName(source) : `a rule in namespace ${hiddenIn}, which you may not read,`} ${outcome}.`,
      evidence: seen
        ? [{ source: "the call's token", detail: seen }]
        : [fromProxies(hop.pods, "its JWT filter requires a token")],
      help,
    },
  ];
}

/** With no token at hand, only keys that can verify none are a fault. */
function atEnd(end: End, evidence: Evidence): Draft[] {
  const keyless = (pod: Pod, sample: Evidence): string[] => keylessIssuersIn(dumpOf(pod, sample).resources);
  const [pod] = eachProxy(end, evidence, (each) => (keyless(each, evidence).length > 0 ? each : undefined));
  if (!pod) return [];
  const issuers = keyless(pod, evidence.later());
  const asker = { install: end.install, caller: { namespace: pod.metadata.namespace } };
  return attachedTo(REQUEST_AUTHENTICATIONS, pod, asker, evidence).applied.flatMap((object) =>
    (object.spec.jwtRules ?? []).flatMap(({ issuer = "", jwks }, index): Draft[] =>
      jwks || !issuers.includes(issuer)
        ? []
        : [
            {
              culprit: refOf(object, `spec.jwtRules[${index}].jwksUri`),
              effect: "fails",
              seenAs: ["401", "Unauthenticated"],
              message: `istiod cannot fetch the keys of ${issuer}, so the proxies that ${shortName(refOf(object))} selects refuse every token from it.`,
              evidence: [fromProxies([pod], "holds the placeholder that istiod serves in place of the keys")],
              help: MEND_ADDRESS,
            },
          ],
    ),
  );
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
      "A RequestAuthentication lets a call without a token pass, and answers 401 to one whose token is malformed, out of date, from another issuer or signed with another key; for another audience it answers 403. Pass the token with `-H`. It is verified against the keys that the proxy holds, and a recording keeps only the outcome, its issuer, audience and times, and the claims that the proxy's rules read. Where the proxy fetches the keys itself, the signature is unknown. With no call named, it is raised where istiod could not fetch the keys, since every token is then refused.",
    fix: "Send a good token, or correct the rule's issuer, audiences or keys.",
  },
  subjects: anyOf<EndedHop | End, Question>(
    only(hopsEnding("unauthenticated"), ({ call }) => call.origin === "named"),
    only(ends, ({ call, side }) => !call || (call.origin === "survey" && side !== "caller" && !call.panel)),
  ),
  check: (subject, evidence) => ("ending" in subject ? atHop(subject, evidence) : atEnd(subject, evidence)),
});

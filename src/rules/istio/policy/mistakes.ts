import { wildcardMatches } from "../../../evidence/istio/wildcard.js";
import type { Hop } from "../../../mesh/istio/hops.js";
import { hopsBefore } from "../../../mesh/istio/journey.js";
import { principalOf } from "../../../mesh/istio/proxy.js";
import type { Condition } from "../../../mesh/istio/security/fit.js";
import { isSlipFor } from "../../../support/nearest.js";
import { containerPortAdvice, SPIFFE, SPIFFE_ADVICE } from "./wording.js";

// The usual ways in which a field that was meant for a call misses it. Each gives advice, or nothing.

type Mistake = (written: string, actual: string, hop: Hop) => string | false | undefined;

const servicePort: Mistake = (written, actual, { link, call }) =>
  written === String(link?.branch.name?.port ?? call.target.port) && containerPortAdvice(written, actual);

const scheme: Mistake = (written, actual) =>
  SPIFFE.test(written) && wildcardMatches(written.replace(SPIFFE, ""), actual) && SPIFFE_ADVICE;

const partOfIdentity: Mistake = (written, actual) => {
  const [domain, , namespace, , account] = actual.split("/");
  if ([account, `${namespace}/${account}`, `ns/${namespace}/sa/${account}`].includes(written))
    return `A principal is written whole: ${actual}.`;
  if (written.replace(/^[^/]*/, domain ?? "") === actual) return `The caller's trust domain is ${domain}.`;
  return written.endsWith(`/sa/${account}`) && `The caller's account is in namespace ${namespace}: write ${actual}.`;
};

const defaultAccount: Mistake = (written, actual, { link }) => {
  const sender = link?.branch.senders[0];
  const isMeant = actual.endsWith("/default") && sender?.metadata.name.startsWith(`${written.replace(/.*\//, "")}-`);
  return (
    isMeant &&
    "The caller runs under the service account default. Give its pods the account that the rule names, or name this one."
  );
};

const beforeGateway: Mistake = (written, actual, hop) => {
  const first = hop.call.caller.pods[0];
  const isBehindGateway = hopsBefore(hop).some(({ role }) => role === "gateway");
  const isFirsts = first && [principalOf(first).replace(SPIFFE, ""), first.metadata.namespace].includes(written);
  return isBehindGateway && isFirsts && `Behind a gateway the peer is the gateway itself: admit ${actual}.`;
};

const letterCase: Mistake = (written, actual) =>
  wildcardMatches(written.toLowerCase(), actual.toLowerCase()) &&
  `The match is case-sensitive, and the call has ${actual}.`;

const innerWildcard: Mistake = (written, actual) => {
  const parts = written.split(/\.?\*/);
  const isMeant = parts.length > 1 && actual.startsWith(parts[0] ?? "") && parts.every((part) => actual.includes(part));
  return (
    isMeant &&
    "A value is no regex, and * is a wildcard only at its start or its end. Inside a path, write {*} for one segment."
  );
};

const pathPrefix: Mistake = (written, actual) => {
  if ([`${actual}/*`, `${actual}/`].includes(written)) return `${written} does not cover ${actual} itself: list both.`;
  if (`/${written}` === actual) return "A path starts with a slash.";
  const base = written.replace(/\/$/, "");
  return base !== "" && actual.startsWith(`${base}/`) && `A path is matched whole: add ${base}/* for those below it.`;
};

const hostPort: Mistake = (written, actual) =>
  actual.startsWith(`${written}:`) && `The Host header has a port: add ${written}:* too.`;

const hostName: Mistake = (written, actual) =>
  written.split(".")[0] === actual.split(/[.:]/)[0] &&
  `It is matched against the Host header as the caller wrote it: add ${actual}.`;

/** Only the part that differs is compared, since two identities share most of their text. */
const slip: Mistake = (written, actual) => {
  const [ours, theirs] = [written.split("/"), actual.split("/")];
  const differing = ours.flatMap((part, index) =>
    part === theirs[index] ? [] : [[part, theirs[index] ?? ""] as const],
  );
  const isSlip =
    ours.length === theirs.length &&
    differing.length === 1 &&
    differing.every(([a, b]) => b.length > 3 && isSlipFor(a, b, [b]));
  return isSlip && `${written} looks like a slip for ${actual}.`;
};

const BY_KEY: Readonly<Record<string, Mistake[]>> = {
  "destination.port": [servicePort],
  "source.principal": [scheme, beforeGateway, partOfIdentity, defaultAccount, innerWildcard, slip],
  "source.serviceAccount": [defaultAccount, slip],
  "source.namespace": [beforeGateway, slip],
  method: [letterCase],
  path: [letterCase, pathPrefix, innerWildcard, slip],
  host: [hostPort, hostName, slip],
};

export function mistakeIn({ key, values, actual = [], isNegated }: Condition, hop: Hop): string | undefined {
  const isComparable = !isNegated && !key.endsWith(".ip") && !actual[0]?.startsWith("redacted-");
  const mistakes = isComparable ? (BY_KEY[key] ?? [letterCase, slip]) : [];
  return mistakes.flatMap((mistake) =>
    values.flatMap((value) => actual.flatMap((each) => mistake(value, each, hop) || [])),
  )[0];
}

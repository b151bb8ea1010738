import type { TokenClaims } from "../evidence/linkerd/identity-question.js";
import type { StreamEnd } from "../evidence/query.js";
import { Unmodelled } from "../support/errors.js";
import { shellCommand } from "../support/text.js";

export interface Refusal extends StreamEnd {
  reason: "not-ready" | "issuer" | "token" | "token-review" | "wrong-identity" | "request" | "other";
  meaning: string;
  help: string;
}

const AUDIENCE = "identity.l5d.io";
const READ_LOG = "Read the identity container's log, in deploy/linkerd-identity.";

function tokenFault({ isJwt, account, expiresAt, audience }: TokenClaims, now: number): string {
  if (!isJwt) return "it is not a JSON Web Token";
  if (!account) return "it does not belong to a ServiceAccount";
  if (expiresAt !== undefined && expiresAt < now) return `it expired at ${new Date(expiresAt).toISOString()}`;
  if (audience !== undefined && !audience.split(", ").includes(AUDIENCE))
    return `its audience is ${audience}, and only ${AUDIENCE} or the API server's own will do`;
  return "another cluster signed it, it was altered, or its ServiceAccount or pod has been deleted";
}

function explanationOf({ code, message }: StreamEnd, claims: TokenClaims, now: number): Omit<Refusal, keyof StreamEnd> {
  if (/issuer not ready/.test(message))
    return {
      reason: "not-ready",
      meaning: "The service has not loaded its issuer, so it signs nothing.",
      help: READ_LOG,
    };
  if (code === "Unknown" && /x509/.test(message)) {
    const fault = /expired|not yet valid/.test(message)
      ? "or an anchor is out of date"
      : "is not under the trust anchors";
    return {
      reason: "issuer",
      meaning: `The issuer ${fault}, so no proxy can get or renew a certificate.`,
      help: "Put an issuer that a current trust anchor signed in Secret linkerd-identity-issuer.",
    };
  }
  const found = /did not match provided token.*found=(\S+)/.exec(message)?.[1];
  if (found) {
    return {
      reason: "wrong-identity",
      meaning: `The token is good, and entitles its holder to ${found} only.`,
      help: `Use a token of the ServiceAccount that you meant, or pass ${shellCommand("--name", found)}.`,
    };
  }
  if (/error validating token/.test(message)) {
    const help = `Check that it may create TokenReviews. ${READ_LOG}`;
    return { reason: "token-review", meaning: "The service could not ask the API server about the token.", help };
  }
  if (/Not a label/.test(message)) {
    const meaning = "The ServiceAccount's name is no DNS label, so Linkerd can make no identity of it.";
    return { reason: "token", meaning, help: "Run the pods as a ServiceAccount whose name has no dots." };
  }
  if (/token|Username must be/i.test(message)) {
    const { namespace = "NAMESPACE", name = "ACCOUNT" } = claims.account ?? {};
    return {
      reason: "token",
      meaning: `The token was not accepted: ${tokenFault(claims, now)}.`,
      help: `Make a new one with: ${shellCommand("kubectl", "-n", namespace, "create", "token", name, "--audience", AUDIENCE)}`,
    };
  }
  if (/CSR|CommonName|cannot validate|missing|asn1|x509/.test(message)) {
    const help = "Check --name. If it is right, this is a bug in meshdx: please report it.";
    return { reason: "request", meaning: "The service did not accept the signing request.", help };
  }
  return { reason: "other", meaning: "The service refused, for a reason that meshdx does not know.", help: READ_LOG };
}

/** Throws for a status that says nothing of the identity service, because something else gave it. */
export function explainRefusal(end: StreamEnd, claims: TokenClaims, now: number): Refusal {
  const status = `${end.code}${end.message && `: ${end.message}`}`;
  if (end.code === "Unimplemented")
    throw new Unmodelled("identity", `this is no identity service (${status})`, "Check the address; its port is 8080.");
  if (end.code === "PermissionDenied" || end.code === "Unauthenticated") {
    const help = "Check the Servers that select the identity pods, or use a kubeconfig in place of --identity.";
    throw new Unmodelled("identity", `the call was stopped on its way to the identity service (${status})`, help);
  }
  return { ...end, ...explanationOf(end, claims, now) };
}

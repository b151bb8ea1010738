import { createHmac, randomBytes } from "node:crypto";
import { holdsJwt } from "../support/jwt.js";
import { regexSpans } from "../support/rust-regex.js";

export type NameValue = readonly [name: string, value: string];

const CREDENTIAL_NAME =
  /authori[sz]ation|cookie|token|secret|passw|credential|signature|session|jwt|bearer|apikey|(^|[-_])(auth|key|sig|pass|pwd|code)($|[-_])/i;

export function isCredentialName(name: string): boolean {
  return CREDENTIAL_NAME.test(name);
}

/** Replaces secrets with digests under a key that is thrown away, so equal values stay equal within one recording. */
export class Redactor {
  readonly #key = randomBytes(32);
  readonly #sent: NameValue[] = [];
  /** One moment for every test of time that runs before redaction, so that they all agree. */
  readonly startedAt = Date.now();

  digest(value: string): string {
    return `redacted-${createHmac("sha256", this.#key).update(value).digest("hex").slice(0, 12)}`;
  }

  /** The headers or query parameters of the user's own request. */
  sent(pairs: readonly NameValue[]): NameValue[] {
    this.#sent.push(...pairs);
    return pairs.map(([name, value]) => [name, this.stored(name, value)]);
  }

  /** One such value as a recording holds it. A JWT is a credential under any name. */
  stored(name: string, value: string): string {
    return isCredentialName(name) || holdsJwt(value) ? this.digest(value) : value;
  }

  /** One cookie, or one undecoded query value, of the user's own request. */
  sentPart(kind: "cookie" | "query", name: string, value: string): string {
    this.#sent.push([`${kind} ${name}`, value]);
    return this.digest(value);
  }

  /** What the user's request sends under this name, for a test that must run before it is redacted. Never to be stored. */
  sentValues(name: string): string[] {
    return this.#sent.flatMap(([sentName, value]) => (sentName.toLowerCase() === name.toLowerCase() ? [value] : []));
  }

  /**
   * A route's match on a header or query parameter. A regex cannot run on a digest, so for a credential it runs now,
   * and becomes an exact match that succeeds for the same request.
   */
  match(name: string, value: string, isRegex: boolean): { value: string; isRegex: boolean } {
    if (!isCredentialName(name)) return { value, isRegex };
    const matched = this.sentValues(name).find((sentValue) => isRegex && regexSpans(value, sentValue));
    return { value: this.digest(matched ?? (isRegex ? `regex ${value}` : value)), isRegex: false };
  }
}

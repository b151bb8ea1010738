import { isRecord } from "../../support/collections.js";
import type { TokenClaims } from "./identity-question.js";

/** A piece of the token this long counts as the token, since a server may echo only part of it. */
const PIECE = 12;
const MASK = "[token]";
const MOST_DATE_SECONDS = 8e12;

/** A ServiceAccount token, held where neither JSON nor an inspector's output can reach it. */
export class Token {
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
  }

  get bytes(): Buffer {
    return Buffer.from(this.#text);
  }

  get claims(): TokenClaims {
    let payload: unknown;
    try {
      payload = JSON.parse(Buffer.from(this.#text.split(".")[1] ?? "", "base64url").toString());
    } catch {
      return { isJwt: false };
    }
    const { sub, exp, aud } = isRecord(payload) ? payload : {};
    const [, namespace, name] = /^system:serviceaccount:([a-z0-9-]{1,63}):([a-z0-9.-]{1,253})$/.exec(String(sub)) ?? [];
    return {
      isJwt: true,
      account: namespace && name ? { namespace, name } : undefined,
      expiresAt: typeof exp === "number" && Math.abs(exp) < MOST_DATE_SECONDS ? exp * 1000 : undefined,
      audience: aud === undefined ? undefined : [aud].flat().join(", "),
    };
  }

  /** `text` without each word that holds a piece of the token, as it is or encoded. */
  scrub(text: string): string {
    const forms = [this.#text, this.bytes.toString("base64"), this.bytes.toString("hex")].join(" ");
    const holdsPiece = (word: string): boolean =>
      [...word.slice(PIECE - 1)].some((_, start) => forms.includes(word.slice(start, start + PIECE)));
    return text.replaceAll(this.#text, MASK).replace(/[\w.+/=%-]+/g, (word) => (holdsPiece(word) ? MASK : word));
  }
}

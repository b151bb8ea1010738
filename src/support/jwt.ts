import { constants, createHmac, createPublicKey, type JsonWebKeyInput, verify } from "node:crypto";
import { isRecord } from "./collections.js";

export interface Jwt {
  algorithm: string;
  keyId?: string;
  claims: Record<string, unknown>;
  signed: Buffer;
  signature: Buffer;
}

export type Jwk = JsonWebKeyInput["key"] & { kid?: string; alg?: string };

/** Its header and its claims are both JSON objects, which in base64 start alike. */
export const holdsJwt = (text: string): boolean => /\beyJ[\w-]+\.eyJ[\w-]+\./.test(text);

function objectIn(json: string): Record<string, unknown> | undefined {
  try {
    const parsed: unknown = JSON.parse(json);
    return isRecord(parsed) ? parsed : undefined;
  } catch {
    return undefined;
  }
}

const KEY_TYPES: Record<string, string> = { HS: "oct", RS: "RSA", PS: "RSA", ES: "EC", Ed: "OKP" };

function hasStandardTypes({ iss = "", sub = "", aud = [], exp = 0, nbf = 0, iat = 0 }: Jwt["claims"]): boolean {
  return (
    [iss, sub, ...[aud].flat()].every((text) => typeof text === "string") &&
    [exp, nbf, iat].every((time) => typeof time === "number" && time >= 0)
  );
}

export function parseJwt(text: string): Jwt | undefined {
  const [, first = "", second = "", third = ""] = /^([\w=-]+)\.([\w=-]+)\.([\w=-]*)$/.exec(text) ?? [];
  const [header, claims] = [first, second].map((part) => objectIn(Buffer.from(part, "base64url").toString()));
  const algorithm = String(header?.alg);
  if (!claims || !hasStandardTypes(claims) || !/^([HRPE]S(256|384|512)|EdDSA)$/.test(algorithm)) return undefined;
  const keyId = typeof header?.kid === "string" ? header.kid : undefined;
  return {
    algorithm,
    keyId,
    claims,
    signed: Buffer.from(`${first}.${second}`),
    signature: Buffer.from(third, "base64url"),
  };
}

export function parseJwks(text: string): Jwk[] {
  const keys = objectIn(text)?.keys;
  return Array.isArray(keys) ? keys.filter(isRecord) : [];
}

/** The keys that could have signed it. A key or a token without an id fits any other. */
export function keysFor({ algorithm, keyId }: Jwt, keys: readonly Jwk[]): Jwk[] {
  return keys.filter(
    ({ kid, alg = algorithm, kty }) =>
      (!kid || !keyId || kid === keyId) && alg === algorithm && kty === KEY_TYPES[algorithm.slice(0, 2)],
  );
}

export function isSignedBy({ algorithm, signed, signature }: Jwt, key: Jwk): boolean {
  const hash = algorithm === "EdDSA" ? null : `sha${algorithm.slice(2)}`;
  if (hash && key.kty === "oct")
    return createHmac(hash, Buffer.from(String(key.k), "base64url"))
      .update(signed)
      .digest()
      .equals(signature);
  const padding = algorithm.startsWith("PS") ? constants.RSA_PKCS1_PSS_PADDING : undefined;
  try {
    return verify(
      hash,
      signed,
      { key: createPublicKey({ key, format: "jwk" }), padding, dsaEncoding: "ieee-p1363" },
      signature,
    );
  } catch {
    // A malformed key verifies nothing.
    return false;
  }
}

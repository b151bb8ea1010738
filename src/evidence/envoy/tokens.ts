import { isSignedBy, type Jwt, keysFor, parseJwks, parseJwt } from "../../support/jwt.js";
import type { Redactor } from "../redactor.js";
import {
  CONNECTION_MANAGER,
  type ConnectionManager,
  type Json,
  type JsonObject,
  type Messages,
  unpack,
} from "./messages.js";
import { byType, walk } from "./walk.js";

// The user's token and a provider's keys are both redacted, so the token is checked while they are still at hand. What
// comes of it is noted on the provider, and is the same for served and held config.

export const JWT_AUTHN = "envoy.extensions.filters.http.jwt_authn.v3.JwtAuthentication";
export const JWT_METADATA = "envoy.filters.http.jwt_authn";
/** In place of a value that was not kept. */
export const WITHHELD = "[withheld]";

export interface TokenPlace {
  in: "header" | "query" | "cookie";
  name: string;
  prefix?: string;
}

export interface Token {
  claims: JsonObject;
  lapse?: "expired" | "early";
  /** Absent where Envoy fetches the keys itself. */
  signature?: "valid" | "invalid" | "no-key";
  algorithm: string;
  keyId?: string;
  /** The ids of the provider's keys. An RSA key without one goes by the start of its modulus. */
  keys: string[];
}

/** One header or query parameter of the user's request, at a place where a provider looks. */
export interface Sighting {
  place: TokenPlace;
  /** Its value as the recording holds it. */
  value: string;
  /** Absent where it lacks the prefix or the cookie. */
  token?: Token | "malformed";
}

export type JwtProvider = Messages["envoy.extensions.filters.http.jwt_authn.v3.JwtProvider"] & {
  "@sightings"?: Sighting[];
  /** Its only key is istiod's placeholder, which verifies no token. */
  "@placeholder"?: true;
};

/** They say who made a token, for whom and until when, and nothing of its bearer. */
const ENVELOPE = ["iss", "aud", "exp", "nbf"];
const USUAL_SKEW_SECONDS = 60;

/** What istiod serves when it cannot fetch an issuer's keys, by the start of its modulus or, in older releases, its id. */
export const isPlaceholderKey = (name: string): boolean => /^0xObjM0UvS_o$|IstiodFailedToFetchJwksUri/.test(name);

const writtenKeysOf = ({ local_jwks: { inline_string, inline_bytes } = {} }: JwtProvider): string | undefined =>
  inline_string ?? (inline_bytes && atob(inline_bytes));

const keyNamesIn = (written = ""): string[] =>
  parseJwks(written).map(({ kid, n, kty }) => String(kid ?? n?.slice(0, 12) ?? kty));

export function tokenPlacesOf({ from_headers = [], from_params = [], from_cookies = [] }: JwtProvider): TokenPlace[] {
  const places: TokenPlace[] = [
    ...from_headers.map(({ name = "", value_prefix }) => ({
      in: "header" as const,
      name: name.toLowerCase(),
      prefix: value_prefix,
    })),
    ...from_params.map((name) => ({ in: "query" as const, name })),
    ...from_cookies.map((name) => ({ in: "cookie" as const, name })),
  ];
  return places.length > 0
    ? places
    : [
        { in: "header", name: "authorization", prefix: "Bearer " },
        { in: "query", name: "access_token" },
      ];
}

/** The header or query parameter that holds it. */
export const carrierOf = (place: TokenPlace): string => (place.in === "cookie" ? "cookie" : place.name);

function tokenText({ in: kind, name, prefix }: TokenPlace, value: string): string | undefined {
  if (kind === "cookie") {
    const cookie = value.split(/;\s*/).find((each) => each.startsWith(`${name}=`));
    return cookie?.slice(name.length + 1).replace(/^"(.*)"$/, "$1") || undefined;
  }
  if (!prefix) return value;
  const start = value.indexOf(prefix);
  return start < 0 ? undefined : value.slice(start + prefix.length);
}

function tokenOf(jwt: Jwt, provider: JwtProvider, wanted: readonly string[], now: number): Token {
  const { clock_skew_seconds: skew = USUAL_SKEW_SECONDS } = provider;
  const { algorithm, keyId, claims } = jwt;
  const written = writtenKeysOf(provider);
  const fitting = keysFor(jwt, parseJwks(written ?? ""));
  const signature = fitting.some((key) => isSignedBy(jwt, key)) ? "valid" : fitting.length > 0 ? "invalid" : "no-key";
  const [from, until] = [Number(claims.nbf ?? 0), Number(claims.exp || Infinity)];
  return {
    claims: Object.fromEntries(
      Object.entries(claims).map(([name, value]) => [name, wanted.includes(name) ? (value as Json) : WITHHELD]),
    ),
    lapse: now / 1000 + skew < from ? "early" : now / 1000 > until + skew ? "expired" : undefined,
    signature: written ? signature : undefined,
    algorithm,
    keyId,
    keys: keyNamesIn(written),
  };
}

function claimsReadBy(manager: ConnectionManager): string[] {
  const names = [...ENVELOPE];
  const visit = byType({
    "envoy.type.matcher.v3.MetadataMatcher": ({ filter, path }) => {
      if (filter === JWT_METADATA) names.push(path?.[1]?.key ?? "");
    },
  });
  walk(CONNECTION_MANAGER, manager, visit);
  return names;
}

export function noteTokens(manager: ConnectionManager, redactor: Redactor): void {
  const providers: JwtProvider[] = (manager.http_filters ?? []).flatMap(({ typed_config }) =>
    Object.values(unpack(typed_config, JWT_AUTHN)?.providers ?? {}),
  );
  for (const provider of providers) {
    const sightings = tokenPlacesOf(provider).flatMap((place) =>
      redactor.sentValues(carrierOf(place)).map((sent): Sighting => {
        const text = tokenText(place, sent);
        const jwt = text === undefined ? undefined : (parseJwt(text) ?? "malformed");
        const token = typeof jwt === "object" ? tokenOf(jwt, provider, claimsReadBy(manager), redactor.startedAt) : jwt;
        return { place, value: redactor.stored(carrierOf(place), sent), token };
      }),
    );
    if (sightings.length > 0) provider["@sightings"] = sightings;
    if (keyNamesIn(writtenKeysOf(provider)).some(isPlaceholderKey)) provider["@placeholder"] = true;
  }
}

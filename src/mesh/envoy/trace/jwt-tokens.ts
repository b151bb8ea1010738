import {
  carrierOf,
  type JwtProvider,
  type Token,
  type TokenPlace,
  tokenPlacesOf,
} from "../../../evidence/envoy/tokens.js";
import { unknownStep } from "./logic.js";
import type { Request } from "./types.js";

// What one JWT provider makes of a request.

export type TokenFault = "missing" | "malformed" | "issuer" | "expired" | "early" | "audience" | "no-key" | "invalid";

export interface TokenCheck {
  /** Its name in the filter. */
  name: string;
  provider: JwtProvider;
  fault?: TokenFault;
  place?: TokenPlace;
  token?: Token;
}

function valuesAt(place: TokenPlace, { headers, path }: Request): string[] {
  if (place.in === "query") return new URLSearchParams(/\?([^#]*)/.exec(path)?.[1]).getAll(place.name).slice(0, 1);
  return headers.flatMap(([name, value]) => (name === carrierOf(place) ? [value] : []));
}

export const audiencesOf = ({ claims }: Token): string[] => [claims.aud ?? []].flat().map(String);

/** Envoy compares audiences without their scheme and their last slash. */
const bare = (audience: string): string => audience.replace(/^https?:\/\/|\/$/g, "");

function faultOf(token: Token, provider: JwtProvider, audiences: readonly string[]): TokenFault | undefined {
  if (provider.subjects || provider.require_expiration || provider.max_lifetime)
    throw unknownStep("jwt provider", "a JWT provider limits a token's subject or lifetime, which is not modelled");
  if (provider.issuer && token.claims.iss !== provider.issuer) return "issuer";
  if (token.lapse) return token.lapse;
  if (audiences.length > 0 && !audiencesOf(token).some((each) => audiences.map(bare).includes(bare(each))))
    return "audience";
  return token.signature === "valid" ? undefined : token.signature;
}

/** Every token at the provider's places has to be good. */
export function checkTokens(
  name: string,
  provider: JwtProvider,
  request: Request,
  audiences = provider.audiences ?? [],
): TokenCheck {
  const checks = tokenPlacesOf(provider).flatMap((place) =>
    valuesAt(place, request).flatMap((value): TokenCheck[] => {
      const sighting = provider["@sightings"]?.find(
        (each) => each.value === value && each.place.name === place.name && each.place.prefix === place.prefix,
      );
      if (!sighting)
        throw unknownStep(
          "jwt token",
          `the token in ${place.in} ${place.name} was redacted before it could be checked`,
        );
      const { token } = sighting;
      if (token === undefined) return [];
      if (token === "malformed") return [{ name, provider, place, fault: token }];
      return [{ name, provider, place, token, fault: faultOf(token, provider, audiences) }];
    }),
  );
  return checks.find(({ fault }) => fault) ?? checks[0] ?? { name, provider, fault: "missing" };
}

import { tokenPlacesOf } from "../../../evidence/envoy/tokens.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { NameValue } from "../../../evidence/redactor.js";
import type { Hop } from "../../../mesh/istio/hops.js";
import { hopsBefore } from "../../../mesh/istio/journey.js";
import { strayOf } from "../../../mesh/istio/security/attachment.js";
import { authenticationsAt, providersOn, ruleBehind } from "../../../mesh/istio/security/jwt-rules.js";
import { type ObjectRef, refOf, shortName, withField } from "../../../mesh/kube/refs.js";
import { unique } from "../../../support/collections.js";
import { listOf } from "../../../support/text.js";

/** Why the RBAC filter sees no token. Without a culprit, the policy that asks for one is named. */
export interface Absence {
  culprit?: ObjectRef;
  /** As the start of a sentence. */
  cause: string;
  help: string;
}

const hasAuthorization = (headers: readonly NameValue[] = []): boolean =>
  headers.some(([name]) => name === "authorization");

function takenOnTheWay(hop: Hop, evidence: Evidence): Absence | undefined {
  const [taken] = hopsBefore(hop).flatMap((earlier) =>
    providersOn(earlier)
      .filter(
        (provider) =>
          !provider.forward &&
          provider["@sightings"]?.some(
            ({ token }) => typeof token === "object" && token.claims.iss === provider.issuer,
          ),
      )
      .map((provider) => ruleBehind(provider, earlier, evidence)?.ref)
      .map((ref) => ({ ref })),
  );
  return (
    taken && {
      culprit: taken.ref && withField(taken.ref, `${taken.ref.field}.forwardOriginalToken`),
      cause: "The gateway verifies the token and then takes it off the request",
      help: "Set forwardOriginalToken to true in the gateway's RequestAuthentication.",
    }
  );
}

function neverVerified(hop: Hop, evidence: Evidence): Absence {
  const [stray] = authenticationsAt(hop, evidence).others.flatMap((object) => {
    const found = strayOf(object, hop.pod, evidence);
    return found ? [{ ...found, ref: refOf(object, found.field) }] : [];
  });
  return stray
    ? {
        culprit: stray.ref,
        cause: `No token is verified, because ${shortName(stray.ref)} ${stray.why}`,
        help: stray.help,
      }
    : {
        cause: "No RequestAuthentication applies here, so no token is verified",
        help: "Add a RequestAuthentication for the token's issuer, with the same selector.",
      };
}

export function whyNoToken(hop: Hop, evidence: Evidence): Absence {
  const providers = providersOn(hop);
  const [first] = providers;
  if (!first) return neverVerified(hop, evidence);
  const taken = takenOnTheWay(hop, evidence);
  if (taken) return taken;
  const places = providers.flatMap(tokenPlacesOf);
  const where = listOf(
    unique(places.map((place) => `${place.in} ${place.name}${place.prefix ? ` after "${place.prefix}"` : ""}`)),
  );
  const cause = `The call has no token where the proxy looks, in ${where}`;
  const isElsewhere =
    hasAuthorization(hop.trace.arrival.request?.headers) &&
    !places.some(({ name, prefix }) => name === "authorization" && prefix === "Bearer ");
  const rule = isElsewhere ? ruleBehind(first, hop, evidence)?.ref : undefined;
  return rule
    ? {
        culprit: withField(
          rule,
          `${rule.field}.${first.from_headers ? "fromHeaders" : first.from_params ? "fromParams" : "fromCookies"}`,
        ),
        cause,
        help: "Add the Authorization header to those places, or send the token there.",
      }
    : { cause, help: "Send a token. If the real call has one, pass it with -H: it is checked here and never stored." };
}

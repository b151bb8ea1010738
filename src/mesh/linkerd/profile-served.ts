import type { DestinationProfile, RequestMatch, ResponseMatch } from "../../../schema/generated/destination_pb.js";
import type { Logic, Profile, RequestTest, StatusRange } from "./profile.js";
import { readMetadata, readMethod, readMs, unknownChoice } from "./wire.js";

function requestLogic(condition: RequestMatch | undefined): Logic<RequestTest> {
  const match = condition?.match;
  switch (match?.case) {
    case "all":
      return { all: match.value.matches.map(requestLogic) };
    case "any":
      return { any: match.value.matches.map(requestLogic) };
    case "not":
      return { not: requestLogic(match.value) };
    case "method":
      return { leaf: { method: readMethod(match.value) } };
    case "path":
      return { leaf: { pathRegex: match.value.regex } };
    case undefined:
      throw unknownChoice("request match");
  }
}

function responseLogic(condition: ResponseMatch | undefined): Logic<StatusRange> {
  const match = condition?.match;
  if (match?.case === undefined) throw unknownChoice("response match");
  if (match.case === "status") return { leaf: { min: match.value.min, max: match.value.max } };
  if (match.case === "not") return { not: responseLogic(match.value) };
  const parts = match.value.matches.map(responseLogic);
  return match.case === "all" ? { all: parts } : { any: parts };
}

export function readProfile({ routes, retryBudget, dstOverrides, profileRef }: DestinationProfile): Profile {
  // The default profile has a reference too, with an empty name; a real one's kind is often empty.
  const { name, source } = readMetadata(profileRef);
  return {
    source: name && source ? { ...source, kind: "ServiceProfile" } : undefined,
    routes: routes.map((route, index) => ({
      index,
      name: route.metricsLabels.route ?? "",
      condition: requestLogic(route.condition),
      classes: route.responseClasses.map(({ condition, isFailure }) => ({
        condition: responseLogic(condition),
        isFailure,
      })),
      retryable: route.isRetryable,
      timeoutMs: readMs(route.timeout),
    })),
    budget: {
      // It travels as a 32-bit float.
      ratio: Number((retryBudget?.retryRatio ?? 0).toPrecision(6)),
      minPerSecond: retryBudget?.minRetriesPerSecond ?? 0,
      ttlMs: readMs(retryBudget?.ttl),
    },
    overrides: dstOverrides.map(({ authority, weight }, index) => ({ index, authority, weight })),
  };
}

import { flatMapTogether } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Service } from "../../evidence/kube-objects.js";
import { list } from "../../evidence/kube-queries.js";
import type { RequestCondition, ResponseCondition, ServiceProfile } from "../../evidence/linkerd/objects.js";
import { PROFILES } from "../../evidence/linkerd/resources.js";
import { indexedBy, onceFor, unique } from "../../support/collections.js";
import { parseGoDuration } from "../../support/duration.js";
import { hostPort, splitHostPort } from "../../support/ip.js";
import { allNamed, named, refOf } from "../kube/refs.js";
import { fqdnOf, type ServiceName, servicesIn } from "../kube/services.js";
import type { Install } from "./install.js";
import {
  DEFAULT_PROFILE,
  type Logic,
  type Profile,
  type RequestTest,
  type RetryBudget,
  type StatusRange,
} from "./profile.js";
import type { Flaw } from "./route-objects.js";

/** With a flaw, the destination controller logs an error and sends nothing at all. */
export type Translation =
  { profile: Profile; flaw?: undefined } | { profile?: undefined; flaw: Flaw; object: ServiceProfile };

class Untranslatable {
  constructor(readonly flaw: Flaw) {}
}

const QUANTITY_SCALE: Record<string, number> = {
  n: 1e-9,
  u: 1e-6,
  m: 1e-3,
  "": 1,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
};

/** A Kubernetes quantity, rounded up to thousandths, times 10,000, wrapped to 32 bits. */
function weightOf(quantity: string | number = 0): number {
  const [, amount = "0", suffix = ""] = /^([+-]?[\d.]+(?:[eE][+-]?\d+)?)([a-zA-Z]*)$/.exec(String(quantity)) ?? [];
  const thousandths = Math.ceil(Number((Number(amount) * (QUANTITY_SCALE[suffix] ?? 0) * 1000).toPrecision(12)));
  return (thousandths * 10) >>> 0;
}

/** Several fields in one condition must all hold. */
function allOf<Leaf>(parts: (Logic<Leaf> | undefined)[], field: string): Logic<Leaf> {
  const [first, ...rest] = parts.filter((part) => part !== undefined);
  if (!first) throw new Untranslatable({ field, why: "a condition is missing or empty" });
  return rest.length === 0 ? first : { all: [first, ...rest] };
}

function requestLogic(condition: RequestCondition | null | undefined, field: string): Logic<RequestTest> {
  const { all, any, not, method, pathRegex } = condition ?? {};
  const each = (part: RequestCondition | null): Logic<RequestTest> => requestLogic(part, field);
  return allOf<RequestTest>(
    [
      all && { all: all.map(each) },
      any && { any: any.map(each) },
      method ? { leaf: { method: method.toUpperCase() } } : undefined,
      not && { not: each(not) },
      pathRegex ? { leaf: { pathRegex } } : undefined,
    ],
    field,
  );
}

function statusRange({ min = 0, max = 0 }: { min?: number; max?: number }, field: string): Logic<StatusRange> {
  const isOutside = (bound: number): boolean => bound !== 0 && (bound < 100 || bound > 599);
  if (isOutside(min) || isOutside(max) || (max !== 0 && max < min)) {
    throw new Untranslatable({ field, why: `${min} to ${max} is not a range within 100 to 599` });
  }
  return { leaf: { min, max } };
}

function responseLogic(condition: ResponseCondition | null | undefined, field: string): Logic<StatusRange> {
  const { all, any, not, status } = condition ?? {};
  const each = (part: ResponseCondition | null): Logic<StatusRange> => responseLogic(part, field);
  return allOf(
    [
      all && { all: all.map(each) },
      any && { any: any.map(each) },
      status && statusRange(status, field),
      not && { not: each(not) },
    ],
    field,
  );
}

function budgetOf({ spec: { retryBudget } }: ServiceProfile): RetryBudget {
  if (!retryBudget) return DEFAULT_PROFILE.budget;
  const { retryRatio = 0, minRetriesPerSecond = 0, ttl = "" } = retryBudget;
  const ttlMs = parseGoDuration(ttl);
  if (ttlMs === undefined)
    throw new Untranslatable({ field: "spec.retryBudget.ttl", why: `the ttl "${ttl}" is not a duration` });
  return { ratio: Number(retryRatio.toPrecision(6)), minPerSecond: minRetriesPerSecond, ttlMs: ttlMs || undefined };
}

/** What the destination controller makes of a ServiceProfile when asked about `port`. */
export function translateProfile(object: ServiceProfile, port: number): Translation {
  try {
    const routes = (object.spec.routes ?? []).map((route, index) => ({
      index,
      name: route.name,
      condition: requestLogic(route.condition, `spec.routes[${index}].condition`),
      classes: (route.responseClasses ?? []).map(({ condition, isFailure = false }, classIndex) => ({
        condition: responseLogic(condition, `spec.routes[${index}].responseClasses[${classIndex}].condition`),
        isFailure,
      })),
      retryable: route.isRetryable ?? false,
      timeoutMs: parseGoDuration(route.timeout ?? "") || undefined,
    }));
    const overrides = (object.spec.dstOverrides ?? []).map(({ authority = "", weight }, index) => ({
      index,
      authority: splitHostPort(authority).port === undefined ? hostPort(authority, port) : authority,
      weight: weightOf(weight),
    }));
    return { profile: { source: refOf(object), routes, budget: budgetOf(object), overrides } };
  } catch (thrown) {
    if (thrown instanceof Untranslatable) return { flaw: thrown.flaw, object };
    throw thrown;
  }
}

export function profilesIn(namespaces: readonly string[], evidence: Evidence): ServiceProfile[] {
  return flatMapTogether(unique(namespaces), (namespace) => evidence.need(list(PROFILES, namespace)));
}

/** The Service's profiles, the winner first: one in the caller's namespace beats the Service's own, with no merging. */
export function profilesFor(
  install: Install,
  service: ServiceName,
  callerNamespace: string,
  evidence: Evidence,
): ServiceProfile[] {
  const name = fqdnOf(service, install.clusterDomain);
  return flatMapTogether(unique([callerNamespace, service.namespace]), (namespace) =>
    allNamed(evidence.need(list(PROFILES, namespace)), name),
  );
}

const firstLabelOf = ({ metadata }: ServiceProfile): string => metadata.name.split(".")[0] ?? "";
const startingWith = indexedBy((profile: ServiceProfile) => [firstLabelOf(profile)]);
const strangersAmong = onceFor((profiles: readonly ServiceProfile[]) =>
  onceFor((services: readonly Service[]) => profiles.filter((profile) => !named(services, firstLabelOf(profile)))),
);

/** The profiles that can have been meant for a Service: those that start with its name, or with that of none beside it. */
export function profilesNear({ metadata }: Service, callerNamespace: string, evidence: Evidence): ServiceProfile[] {
  return flatMapTogether(unique([callerNamespace, metadata.namespace]), (namespace) => {
    const profiles = evidence.need(list(PROFILES, namespace));
    return [
      ...startingWith(profiles, metadata.name),
      ...strangersAmong(profiles)(servicesIn(metadata.namespace, evidence)),
    ];
  });
}

/** The CRD admits these as arrays and the controller's Go types do not, so one such object stops it from listing any. */
export function undecodableField({ spec }: ServiceProfile): string | undefined {
  if (Array.isArray(spec.opaquePorts)) return "spec.opaquePorts";
  const index = (spec.routes ?? []).findIndex(({ condition }) => Array.isArray(condition?.not));
  return index < 0 ? undefined : `spec.routes[${index}].condition.not`;
}

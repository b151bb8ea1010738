import type { Labels } from "../../evidence/kube-objects.js";
import { type GrpcCode, parseGrpcCode } from "../../support/grpc-codes.js";
import { annotationField } from "../kube/refs.js";
import type { Retry, Timeouts } from "./outbound.js";
import type { Flaw } from "./route-objects.js";

export const BREAKER_ANNOTATION = "balancer.linkerd.io/failure-accrual";
export const RETRY_HTTP = "retry.linkerd.io/http";
export const RETRY_GRPC = "retry.linkerd.io/grpc";
const UNIT_MS: Record<string, number> = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5 };
const DURATION_FORM = "one whole number and ms, s, m, h or d";
const GRPC_CONDITIONS = ["cancelled", "deadline-exceeded", "resource-exhausted", "internal", "unavailable"];

/** One bad value makes the policy controller discard its whole group of annotations. */
export type Parsed<T> = { value: T; flaw?: undefined } | { value?: undefined; flaw: Flaw };

/** The policy controller's durations, which unlike Go's take no fractions and no second term. */
export function parsePolicyDuration(text: string): number | undefined {
  const [, amount, unit] = /^\+?(\d+)(ms|s|m|h|d)?$/.exec(text.trim()) ?? [];
  if (unit) return Number(amount) * (UNIT_MS[unit] ?? 0);
  return amount !== undefined && Number(amount) === 0 ? 0 : undefined;
}

function statusRange(condition: string): [number, number] | undefined {
  if (condition.toLowerCase() === "5xx") return [500, 599];
  if (condition.toLowerCase() === "gateway-error") return [502, 504];
  const [, low, high = low] = /^([1-5]\d\d)(?:-([1-5]\d\d))?$/.exec(condition) ?? [];
  return low && Number(low) <= Number(high) ? [Number(low), Number(high)] : undefined;
}

function grpcCondition(condition: string): GrpcCode | undefined {
  return GRPC_CONDITIONS.includes(condition.toLowerCase()) ? parseGrpcCode(condition) : undefined;
}

function commaList<T>(parseItem: (item: string) => T | undefined): (text: string) => T[] | undefined {
  return (text) => {
    const items = text.split(",").map(parseItem);
    return items.every((item) => item !== undefined) ? items : undefined;
  };
}

type Read = <T>(key: string, parse: (text: string) => T | undefined, expected: string) => T | undefined;

function parseGroup<T>(annotations: Labels, build: (read: Read) => T): Parsed<T> {
  const flaws: Flaw[] = [];
  const value = build((key, parse, expected) => {
    const text = annotations[key];
    const parsed = text === undefined ? undefined : parse(text);
    if (text !== undefined && parsed === undefined)
      flaws.push({ field: annotationField(key), why: `${key} is "${text}", and must be ${expected}` });
    return parsed;
  });
  return flaws[0] ? { flaw: flaws[0] } : { value };
}

export function parseTimeouts(annotations: Labels): Parsed<Timeouts> {
  return parseGroup(annotations, (read) => ({
    requestMs: read("timeout.linkerd.io/request", parsePolicyDuration, DURATION_FORM),
    responseMs: read("timeout.linkerd.io/response", parsePolicyDuration, DURATION_FORM),
    idleMs: read("timeout.linkerd.io/idle", parsePolicyDuration, DURATION_FORM),
  }));
}

export function parseRetry(annotations: Labels, isGrpc: boolean): Parsed<Retry | undefined> {
  const count = (text: string): number | undefined =>
    /^\+?\d+$/.test(text) && Number(text) <= 65535 ? Number(text) : undefined;
  return parseGroup(annotations, (read) => {
    const limit = read("retry.linkerd.io/limit", count, "a whole number") || undefined;
    const timeoutMs = read("retry.linkerd.io/timeout", parsePolicyDuration, DURATION_FORM) || undefined;
    const statuses = isGrpc
      ? undefined
      : read(RETRY_HTTP, commaList(statusRange), "5xx, gateway-error, codes or ranges, with commas and no spaces");
    const codes = isGrpc
      ? read(RETRY_GRPC, commaList(grpcCondition), `from ${GRPC_CONDITIONS.join(",")}, with no spaces`)
      : undefined;
    if (!limit && !timeoutMs && !statuses && !codes) return undefined;
    return { limit: limit ?? 1, timeoutMs, statuses: statuses ?? [], codes: codes ?? [] };
  });
}

/** The annotations that only an HTTP-aware proxy in policy mode obeys. */
export function layer7Annotations(annotations: Labels): string[] {
  return Object.keys(annotations).filter(
    (key) => /^(retry|timeout)\.linkerd\.io\//.test(key) || key === BREAKER_ANNOTATION,
  );
}

export function breakerOf(annotations: Labels): string | undefined {
  return ["consecutive", "unified"].find((kind) => kind === annotations[BREAKER_ANNOTATION]);
}

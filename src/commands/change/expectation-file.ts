import { describeTarget } from "../../diagnosis/describe.js";
import type { Expectation } from "../../evidence/gate.js";
import type { Redactor } from "../../evidence/redactor.js";
import { workloadLabel } from "../../mesh/kube/workloads.js";
import { isRecord, sum } from "../../support/collections.js";
import { parseGoDuration } from "../../support/duration.js";
import { UsageError } from "../../support/errors.js";
import type { Steps } from "../../support/field-path.js";
import { suggestion } from "../../support/nearest.js";
import { listOf } from "../../support/text.js";
import { parseCall } from "../call-target.js";
import { readText } from "../files.js";
import { checkNamespace, parseWorkload } from "../names.js";
import { parseKubeDocuments } from "../validate/documents.js";

const MOST_BYTES = 2 ** 20;
const MOST_EXPECTATIONS = 200;
const ASSERTED = ["backend", "allowed", "timeout", "retries"];
const KEYS = ["name", "from", "namespace", "listener", "method", "url", "headers", ...ASSERTED];
const FORM = "Write a list of calls, each with a url and at least one of backend, allowed, timeout and retries.";

const isScalar = (value: unknown): value is string | number => typeof value === "string" || typeof value === "number";

function textOf(value: unknown, key: string): string | undefined {
  if (value === undefined || (isScalar(value) && value !== "")) return value?.toString();
  throw new UsageError(`${key} must be text.`, "Give it one value, in quotes if YAML would read it as something else.");
}

function headersOf(value: unknown = {}): string[] {
  if (Array.isArray(value) && value.every((each) => typeof each === "string")) return value;
  if (isRecord(value) && Object.values(value).every((each) => typeof each === "string"))
    return Object.entries(value).map((pair) => pair.join(": "));
  // YAML would turn 1.10 into 1.1, and on into true.
  throw new UsageError("headers must map each name to text.", 'Put each value in quotes, as in {x-canary: "1"}.');
}

function backendsOf(value: unknown): Expectation["backends"] {
  const names = [value].flat();
  if (names.length > 0 && names.every((each) => typeof each === "string")) return names.map((name) => ({ name }));
  const weights = isRecord(value)
    ? Object.entries(value).map(([name, weight]) => ({ name, weight: Number(String(weight).replace(/%$/, "")) }))
    : [];
  const total = sum(weights.map(({ weight }) => weight));
  if (total > 0 && weights.every(({ weight }) => weight >= 0))
    return weights.map(({ name, weight }) => ({ name, share: weight / total }));
  throw new UsageError(
    "backend must be a name, a list of names, or names with weights.",
    "Write web-v2, or {web-v1: 90, web-v2: 10}.",
  );
}

function timeoutOf(value: unknown): number {
  const ms = value === "none" || value === 0 ? 0 : typeof value === "string" ? parseGoDuration(value) : undefined;
  if (ms !== undefined && ms >= 0) return ms;
  throw new UsageError("timeout must be a duration with its unit, or none.", "Write 500ms or 2s.");
}

function retriesOf(value: unknown): number | boolean {
  if (typeof value === "boolean" || (Number.isInteger(value) && Number(value) >= 0)) return value as number | boolean;
  throw new UsageError(
    "retries must be a whole number, true or false.",
    "A ServiceProfile has a budget and no number: write true.",
  );
}

function allowedOf(value: unknown): boolean {
  if (typeof value === "boolean") return value;
  throw new UsageError("allowed must be true or false.", "Write it without quotes.");
}

interface Setting {
  /** Absent outside a mesh. */
  namespace?: string;
  redactor: Redactor;
}

function expectationOf(
  item: unknown,
  file: string,
  lineOf: (path: Steps) => number | undefined,
  setting: Setting,
): Expectation {
  const at = <T>(path: Steps, read: () => T): T => {
    try {
      return read();
    } catch (error) {
      throw error instanceof UsageError
        ? new UsageError(`${file}:${lineOf(path) ?? 1}: ${error.message}`, error.help)
        : error;
    }
  };
  const refuse = (path: Steps, problem: string, help: string): never =>
    at(path, () => {
      throw new UsageError(problem, help);
    });
  if (!isRecord(item)) return refuse([], "this is not a call.", FORM);
  const foreign = setting.namespace === undefined ? ["from", "namespace"] : ["listener"];
  const stray = Object.keys(item).find((key) => !KEYS.includes(key) || foreign.includes(key));
  if (stray !== undefined) {
    const known = KEYS.filter((key) => !foreign.includes(key));
    // What stands in a key's place could be a header's value.
    refuse(
      [stray],
      `a call here has no ${/^[\w-]{1,20}$/.test(stray) ? stray : "such key"}.`,
      `${suggestion(stray, known)}It takes ${listOf(known, known.length)}.`,
    );
  }
  if (!("url" in item) || !ASSERTED.some((key) => key in item))
    refuse([], `this call ${"url" in item ? "asserts nothing" : "has no url"}.`, FORM);
  const field = <T>(key: string, read: (value: unknown, key: string) => T): T | undefined =>
    key in item ? at([key], () => read(item[key], key)) : undefined;

  const home = field("namespace", (value, key) => checkNamespace(textOf(value, key) ?? "")) ?? setting.namespace ?? "";
  const from = field("from", (value, key) => parseWorkload(textOf(value, key) ?? "", home));
  const [url = "", method, headers = []] = [field("url", textOf), field("method", textOf), field("headers", headersOf)];
  const target = at(["url"], () => parseCall(url, method, headers, setting.redactor));
  return {
    name: field("name", textOf) ?? `${describeTarget(target)}${from ? ` from ${workloadLabel(from)}` : ""}`,
    file,
    line: lineOf([]),
    target,
    from,
    namespace: from?.namespace ?? home,
    listener: field("listener", textOf),
    backends: field("backend", backendsOf),
    allowed: field("allowed", allowedOf),
    timeoutMs: field("timeout", timeoutOf),
    retries: field("retries", retriesOf),
  };
}

export function parseExpectations(text: string, file: string, setting: Setting): Expectation[] {
  const items = parseKubeDocuments(text, file).flatMap(({ value, lineOf }) =>
    Array.isArray(value)
      ? value.map((item: unknown, index) => ({ item, lineOf: (path: Steps) => lineOf([index, ...path]) }))
      : [{ item: value, lineOf }],
  );
  if (items.length === 0) throw new UsageError(`${file} holds no call.`, FORM);
  if (items.length > MOST_EXPECTATIONS)
    throw new UsageError(`${file} is over the limit of ${MOST_EXPECTATIONS} calls.`, "Split it between several gates.");
  const all = items.map(({ item, lineOf }) => expectationOf(item, file, lineOf, setting));
  // A name is a test case's, so no two may share one.
  return all.map((each, index) =>
    all.filter(({ name }) => name === each.name).length > 1 ? { ...each, name: `${each.name} #${index + 1}` } : each,
  );
}

export async function readExpectations(path: string, setting: Setting): Promise<Expectation[]> {
  return parseExpectations(await readText(path, MOST_BYTES), path, setting);
}

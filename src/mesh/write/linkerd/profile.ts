import { isRecord } from "../../../support/collections.js";
import { refuseType } from "../conform.js";
import { eitherOf, rightName } from "../corrections.js";
import type { Place } from "../place.js";
import { ANY_OBJECT, array, INTEGER, type Shape, TEXT } from "../shape.js";
import { checkGoDuration, checkRange } from "../values.js";

// sp-validator: a strict decoding into Go's types, then a few checks. The CRD does not describe what is nested in
// all, any and not, so there Go's decoder has the say: it ignores the case of a key, and takes any scalar as text.

const REQUEST_KEYS = ["pathRegex", "method", "all", "any", "not"];
const RESPONSE_KEYS = ["status", "all", "any", "not"];
const MOST_UINT32 = 2 ** 32 - 1;

class Decoder {
  /** One such profile, stored past a dead validator, stops the controller from reading any. */
  hasFailed = false;

  refuse(place: Place, problem: string, correction?: string): void {
    this.hasFailed = true;
    place.refuse(problem, correction);
  }

  #wrongType(place: Place, shape: Shape): void {
    this.hasFailed = true;
    refuseType(place, shape, "validator");
  }

  /** The fields that are set, by their proper names. Undefined if any could not be decoded. */
  #fields(place: Place, keys: readonly string[]): Map<string, Place> | undefined {
    if (!isRecord(place.value)) return void this.#wrongType(place, ANY_OBJECT);
    const fields = new Map<string, Place>();
    let isWhole = true;
    for (const entry of place.entries) {
      const key = keys.find((each) => each.toLowerCase() === String(entry.key).toLowerCase());
      if (!key) this.refuse(entry, "is not a field", rightName(String(entry.key), keys));
      else if (entry.isSet) fields.set(key, entry);
      isWhole &&= key !== undefined;
    }
    // The models read the proper names.
    for (const [key, { key: written, value }] of fields) {
      delete place.value[written];
      place.value[key] = value;
    }
    return isWhole || fields.size > 0 ? fields : undefined;
  }

  #status(range: Place): void {
    const bounds = this.#fields(range, ["min", "max"]);
    for (const bound of bounds?.values() ?? []) {
      if (!Number.isInteger(bound.value)) this.#wrongType(bound, INTEGER);
      else if (bound.number !== 0) checkRange(bound, 100, 599);
    }
    const [min, max] = [bounds?.get("min")?.number, bounds?.get("max")?.number];
    if (min && max && max < min) bounds?.get("max")?.mustBe(`no less than min, which is ${min}`);
  }

  match(place: Place, keys: readonly string[]): void {
    const fields = this.#fields(place, keys);
    if (!fields) return;
    if ([...fields.values()].every(({ value }) => value === "")) place.refuse(`needs ${eitherOf(keys)}`);
    for (const [key, field] of fields) {
      if (key === "not") this.match(field, keys);
      else if (key === "status") this.#status(field);
      else if (key !== "all" && key !== "any") {
        if (typeof field.value === "object") this.#wrongType(field, TEXT);
        else if (isRecord(place.value)) place.value[key] = String(field.value);
      } else if (!Array.isArray(field.value)) this.#wrongType(field, array(ANY_OBJECT));
      else for (const item of field.items) if (item.value !== undefined) this.match(item, keys);
    }
  }
}

function checkRoute(route: Place, decoder: Decoder): void {
  if (route.at("name").text === "") route.at("name").refuse("must not be empty");
  if (route.at("timeout").isFilled) checkGoDuration(route.at("timeout"));
  for (const condition of route.each("condition")) {
    const not = condition.at("not");
    if (not.isSet) {
      decoder.hasFailed = true;
      const problem = "is refused in every form at this level: the CRD wants a list, and the validator a mapping";
      not.fault(Array.isArray(not.value) ? "validator" : "schema", problem, "all: [{not: …}]");
    }
    decoder.match(condition, REQUEST_KEYS);
  }
  for (const condition of route.each("responseClasses.*.condition")) decoder.match(condition, RESPONSE_KEYS);
}

export function checkProfile(root: Place): boolean {
  const decoder = new Decoder();
  const spec = root.at("spec");
  for (const route of spec.each("routes.*")) checkRoute(route, decoder);
  const budget = spec.at("retryBudget");
  const ratio = Math.fround(budget.at("retryRatio").number ?? 0);
  if (ratio < 0 || ratio === Infinity) budget.at("retryRatio").mustBe("a share of the calls from 0 up, such as 0.2");
  checkRange(budget.at("minRetriesPerSecond"), 0, MOST_UINT32);
  checkGoDuration(budget.at("ttl"));
  for (const weight of spec.each("dstOverrides.*.weight"))
    if (/[eE][-+]?\d*\./.test(weight.text ?? "")) weight.mustBe("a quantity with a whole exponent");
  if (spec.at("opaquePorts").isSet)
    decoder.refuse(
      spec.at("opaquePorts"),
      "is refused in every form; use the annotation config.linkerd.io/opaque-ports on the Service",
    );
  return !decoder.hasFailed;
}

import type { Fault } from "../../evidence/manifest.js";
import { isRecord } from "../../support/collections.js";
import { fieldAt } from "../../support/field-path.js";
import { holdsJwt } from "../../support/jwt.js";

/** Under these keys a value could be a credential, so no fault repeats it. */
const PRIVATE_KEY =
  /^(env|args|headers|withoutHeaders|queryParams|httpHeaders|\w+HeaderModifier|body|jwks\w*|values|notValues|url|environmentVariables|customTags|metadata|annotations)$/;
const MESH_SETTING = /^(?!proxy\.istio|.*(additional-env|trace|userVolume))[\w.-]*(linkerd|istio)\.io\//;
const LONGEST_QUOTED = 120;

const splitPaths = new Map<string, string[]>();

function splitPath(path: string): string[] {
  const steps = splitPaths.get(path) ?? path.split(".");
  splitPaths.set(path, steps);
  return steps;
}

/** A value in an object, which may be absent or of any type, and the means to object to it. */
export class Place {
  constructor(
    readonly value: unknown,
    private readonly faults: Fault[],
    readonly parent?: Place,
    readonly key: string | number = "",
  ) {}

  get field(): string {
    return this.parent ? fieldAt(this.parent.field, this.key) : "";
  }

  get isSet(): boolean {
    return this.value !== undefined && this.value !== null;
  }

  /** Set to something other than what Go's zero value stands for. An empty mapping counts, and an empty list does not. */
  get isFilled(): boolean {
    return Array.isArray(this.value) ? this.value.length > 0 : Boolean(this.value);
  }

  get text(): string | undefined {
    return typeof this.value === "string" ? this.value : undefined;
  }

  get number(): number | undefined {
    return typeof this.value === "number" ? this.value : undefined;
  }

  get items(): Place[] {
    return Array.isArray(this.value) ? this.value.map((item, index) => this.child(index, item)) : [];
  }

  get entries(): Place[] {
    return isRecord(this.value) ? Object.entries(this.value).map(([key, item]) => this.child(key, item)) : [];
  }

  child(key: string | number, value: unknown): Place {
    return new Place(value, this.faults, this, key);
  }

  at(key: string): Place {
    return this.child(key, isRecord(this.value) && Object.hasOwn(this.value, key) ? this.value[key] : undefined);
  }

  /** The places that are set at each of these paths, where `*` is every item or entry, as in "http.*.route.*". */
  each(...paths: string[]): Place[] {
    const found: Place[] = [];
    if (this.isSet) for (const path of paths) this.follow(splitPath(path), 0, found);
    return found;
  }

  private follow(steps: readonly string[], depth: number, found: Place[]): void {
    if (!this.isSet) return;
    const step = steps[depth];
    if (step === undefined) found.push(this);
    else if (step !== "*") this.at(step).follow(steps, depth + 1, found);
    else for (const next of Array.isArray(this.value) ? this.items : this.entries) next.follow(steps, depth + 1, found);
  }

  private get isPrivate(): boolean {
    const key = String(this.key);
    if (this.parent?.key === "annotations" && MESH_SETTING.test(key)) return false;
    // The object's own metadata is no secret. A node's, in an EnvoyFilter's match, comes from its environment.
    const isOwnMetadata = key === "metadata" && this.parent?.key !== "proxy";
    return (PRIVATE_KEY.test(key) && !isOwnMetadata) || this.parent?.isPrivate === true;
  }

  /** Whether a fault may repeat the value, or anything made from it. */
  get isQuotable(): boolean {
    const text = String(this.value);
    return typeof this.value !== "object" && text.length <= LONGEST_QUOTED && !holdsJwt(text) && !this.isPrivate;
  }

  fault(layer: Fault["layer"], problem: string, correction?: string): void {
    this.faults.push({ layer, field: this.field, problem, ...(correction === undefined ? {} : { correction }) });
  }

  /** For a webhook's objection that does not repeat the value. */
  refuse(problem: string, correction?: string): void {
    this.fault("validator", problem, correction);
  }

  /** `expected` follows "must be". The value, and a correction made from it, are left out where they could be a secret. */
  mustBe(expected: string, correction?: string, layer: Fault["layer"] = "validator"): void {
    if (this.isQuotable) this.fault(layer, `is ${JSON.stringify(this.value)}, and must be ${expected}`, correction);
    else this.fault(layer, `must be ${expected}`);
  }
}

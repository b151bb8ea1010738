import { messageType } from "../../evidence/envoy/api.js";
import { readDump } from "../../evidence/envoy/dump.js";
import { type FieldPath, marksOf } from "../../evidence/envoy/messages.js";
import { normalize } from "../../evidence/envoy/normalize.js";
import {
  type Resource,
  resourceOf,
  splitBootstrap,
  XDS,
  type XdsType,
  xdsTypeOf,
} from "../../evidence/envoy/resources.js";
import type { Redactor } from "../../evidence/redactor.js";
import type { LintedSet } from "../../rules/envoy/config-rule.js";
import { isRecord } from "../../support/collections.js";
import { UsageError } from "../../support/errors.js";
import type { Document } from "./documents.js";
import { BOOTSTRAP, fieldIn, kindOf } from "./lint-kinds.js";

type Fields = Record<string, unknown>;

export interface Origin {
  document: Document;
  at: FieldPath;
}

const KINDS_HELP = 'Give a bootstrap, a config_dump, DiscoveryResponses, or resources with their "@type".';
const MOST_WRAPPING = 8;

/** What some documents hold. */
export class Parts {
  /** Each bootstrap and dump, which is one Envoy's. */
  readonly proxies: LintedSet[] = [];
  /** The resources outside of those, and the types of which a response holds all. */
  readonly loose: LintedSet = { resources: [], complete: [] };
  /** By resource, and by bootstrap. */
  readonly origins = new Map<object, Origin>();
  /** Types of resource that lint does not know. */
  readonly otherTypes = new Set<string>();
  readonly #redactor: Redactor;

  constructor(redactor: Redactor) {
    this.#redactor = redactor;
  }

  #refuse({ document, at }: Origin, why: string, help = KINDS_HELP): never {
    throw new UsageError(`${document.file}:${document.lineOf(at) ?? 1}: ${why}.`, help);
  }

  #addProxy(set: LintedSet, { document, at }: Origin, bootstrapAt: FieldPath): void {
    const rejected = set.rejections?.flatMap(({ resource }) => resource ?? []) ?? [];
    for (const resource of [...set.resources, ...(set.warming ?? []), ...rejected])
      this.origins.set(resource, { document, at: [...at, ...(resource.at ?? [])] });
    if (set.bootstrap) this.origins.set(set.bootstrap, { document, at: [...at, ...bootstrapAt] });
    this.proxies.push(set);
  }

  #bootstrap(value: Fields, origin: Origin): void {
    const split = splitBootstrap(normalize(BOOTSTRAP, value), this.#redactor);
    const { dynamic_resources: dynamic, static_resources: statics = {} } = split.bootstrap;
    // Clusters that were dropped for their form still exist.
    const isClosed = !dynamic?.cds_config && !dynamic?.cds_resources_locator && !marksOf(statics)["@invalid"];
    this.#addProxy({ ...split, complete: isClosed ? ["cds"] : [] }, origin, []);
  }

  #dump(value: Fields, origin: Origin): void {
    const { configs } = value;
    if (!Array.isArray(configs) || !configs.every((each) => isRecord(each) && String(each["@type"]).includes("/")))
      this.#refuse(origin, 'this is not a config_dump, in which each of "configs" has an "@type"');
    const dump = configs.length > 0 ? readDump(value, this.#redactor) : undefined;
    if (dump && (dump.complete.length > 0 || dump.bootstrap)) {
      const index = configs.findIndex((each) => "bootstrap" in each);
      this.#addProxy(dump, origin, ["configs", index, "bootstrap"]);
    } else this.#entries(configs, { ...origin, at: [...origin.at, "configs"] });
  }

  /** A dump made with ?resource= has only the entries of one list, each with a resource somewhere in it. */
  #entries(value: unknown, origin: Origin): void {
    if (typeof value !== "object" || value === null || origin.at.length > MOST_WRAPPING) return;
    const type = xdsTypeOf(String((value as Fields)["@type"]));
    if (type) this.#resource(type, value as Fields, origin);
    for (const [key, item] of type ? [] : Array.isArray(value) ? value.entries() : Object.entries(value))
      if (!/^(draining|warming)/.test(String(key))) this.#entries(item, { ...origin, at: [...origin.at, key] });
  }

  #resource(type: XdsType, value: Fields, origin: Origin, version?: string, needs?: string): void {
    const body = normalize(XDS[type].message, value);
    if (needs) marksOf(body)["@invalid"] = { ...marksOf(body)["@invalid"], "@type": needs };
    const resource = { ...resourceOf(type, body, this.#redactor), version, at: origin.at } as Resource;
    this.origins.set(resource, origin);
    this.loose.resources.push(resource);
  }

  #response(value: Fields, origin: Origin): void {
    const [url, version] = [fieldIn(value, "type_url"), fieldIn(value, "version_info")];
    const response = {
      url: typeof url === "string" ? url : undefined,
      version: version === undefined ? undefined : String(version),
    };
    const before = this.loose.resources.length;
    this.add(value.resources ?? [], { ...origin, at: [...origin.at, "resources"] }, response);
    const added = this.loose.resources.slice(before);
    // Of the types that others name, only CDS is always sent whole, and then only in a state-of-the-world response.
    const fields = messageType("envoy.service.discovery.v3.DiscoveryResponse")?.byName;
    const isDelta = [value.resources].flat().some((item) => isRecord(item) && "resource" in item && !item["@type"]);
    const isWhole = !isDelta && Object.keys(value).every((key) => key === "@type" || fields?.has(key));
    const isCds = response.url
      ? xdsTypeOf(response.url) === "cds"
      : added.length > 0 && added.every(({ type }) => type === "cds");
    if (isWhole && isCds) this.loose.complete.push("cds");
  }

  add(value: unknown, origin: Origin, response: { url?: string; version?: string } = {}): void {
    const inside = (step: string | number): Origin => ({ ...origin, at: [...origin.at, step] });
    if (origin.at.length > MOST_WRAPPING) this.#refuse(origin, "this nests too deep to be Envoy config");
    if (Array.isArray(value)) {
      for (const [index, item] of value.entries()) this.add(item, inside(index), response);
      return;
    }
    if (!isRecord(value)) this.#refuse(origin, "this is not Envoy config: it is no mapping");
    const kind = kindOf(value, response.url);
    if (kind.is === "resource") this.#resource(kind.type, value, origin, response.version, kind.needs);
    else if (kind.is === "bootstrap") this.#bootstrap(value, origin);
    else if (kind.is === "dump") this.#dump(value, origin);
    else if (kind.is === "response") this.#response(value, origin);
    else if (kind.is === "wrapper") this.add(value.resource ?? [], inside("resource"), response);
    else if (kind.is === "other") this.otherTypes.add(kind.typeName);
    else if (kind.is === "kubernetes") this.#refuse(origin, "this is a Kubernetes object, and not Envoy config");
    else this.#refuse(origin, "its fields do not show what kind of Envoy config this is");
  }
}

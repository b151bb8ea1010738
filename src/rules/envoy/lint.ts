import type { MessageType } from "../../evidence/envoy/api.js";
import type { FieldPath, JsonObject } from "../../evidence/envoy/messages.js";
import { type Resource, XDS } from "../../evidence/envoy/resources.js";
import { type Visit, walk } from "../../evidence/envoy/walk.js";
import type { Config } from "../../mesh/envoy/config.js";
import { isOpaque } from "../../mesh/envoy/validate/extension-types.js";
import { messageOf } from "../../support/errors.js";
import * as configRules from "./config-index.js";
import type { Ancestor, ConfigRule, Scan } from "./config-rule.js";
import { type Flaw, flawOf, lossOf } from "./flaw.js";

export type { Flaw };

export interface Survey {
  flaws: Flaw[];
  /** What could not be checked, by its kind. */
  skipped: Map<string, { why: string; items: Set<string> }>;
  /** Why a rule threw, which is our bug and leaves the rest of that resource unchecked. */
  failures: Set<string>;
}

interface Position {
  resource?: Resource;
  ancestors: Ancestor[];
}

function scanFor(rule: ConfigRule, config: Config, position: Position, { flaws, skipped }: Survey): Scan {
  return {
    config,
    set: config.set,
    ancestors: position.ancestors,
    get resource() {
      return position.resource;
    },
    get isDumped() {
      const { resource } = position;
      return resource
        ? resource.at?.[0] === "configs" && !resource.at.includes("error_state")
        : "warming" in config.set;
    },
    reject(path, problem, help, details = {}) {
      const { loses, words } = lossOf(details.resource ?? position.resource, details.whileDecoding);
      const said = { effect: "rejected", message: `${words}: ${problem}.`, help, rejection: { loses } } as const;
      flaws.push(flawOf(rule, position.resource, path, details, said));
    },
    report(effect, path, message, help, details = {}) {
      flaws.push(
        flawOf(rule, position.resource, path, details, { effect, message, help, rejection: details.rejection }),
      );
    },
    skip(what, why, item) {
      const entry = skipped.get(what) ?? { why, items: new Set() };
      skipped.set(what, entry);
      entry.items.add(item);
    },
  };
}

function enter(ancestors: Ancestor[], message: JsonObject, type: MessageType, path: FieldPath): void {
  const depth = path.length;
  for (let last = ancestors.at(-1); last; last = ancestors.at(-1)) {
    // An Any and its content can be one object at one depth, and the first is then the parent of the second.
    if (last.depth < depth ? path[last.depth - 1] === last.step : last.message === message) break;
    ancestors.pop();
  }
  ancestors.push({ message, type, depth, step: path[depth - 1] });
}

function isMarked(message: JsonObject): boolean {
  for (const key in message) if (key[0] === "@" && key !== "@type") return true;
  return false;
}

/** Runs every rule in one walk. With `only`, just those resources are examined, against the whole config. */
export function survey(config: Config, only?: readonly Resource[]): Survey {
  const result: Survey = { flaws: [], skipped: new Map(), failures: new Set() };
  const position: Position = { ancestors: [] };
  const watchers = Object.values(configRules).map((rule) => rule.watch(scanFor(rule, config, position, result)));
  const visitsByType = new Map<MessageType, Visit[]>();
  const visitsOf = (type: MessageType): Visit[] => {
    const visits = watchers.flatMap((watcher): Visit[] => {
      const own = (watcher as Record<string, (message: JsonObject, path: FieldPath) => void>)[type.name];
      return [
        ...(watcher.every && watcher.wants?.(type) ? [watcher.every] : []),
        ...(own ? [(message: JsonObject, _: MessageType, path: FieldPath) => own(message, path)] : []),
      ];
    });
    visitsByType.set(type, visits);
    return visits;
  };
  let opaqueDepth = Infinity;
  const visit: Visit = (message, type, path) => {
    enter(position.ancestors, message, type, path);
    if (position.ancestors.length > opaqueDepth) return;
    opaqueDepth = type.name === "google.protobuf.Any" && isOpaque(message, path) ? position.ancestors.length : Infinity;
    if (isMarked(message)) for (const { marked } of watchers) marked?.(message, type, path);
    for (const each of visitsByType.get(type) ?? visitsOf(type)) each(message, type, path);
  };
  const examine = (resource: Resource | undefined, body: object): void => {
    position.resource = resource;
    position.ancestors.length = 0;
    try {
      for (const { start } of watchers) start?.(resource);
      walk(resource ? XDS[resource.type].message : "envoy.config.bootstrap.v3.Bootstrap", body, visit);
    } catch (error) {
      result.failures.add(messageOf(error));
    }
  };
  if (!only) for (const { whole } of watchers) whole?.();
  if (!only && config.set.bootstrap) examine(undefined, config.set.bootstrap);
  for (const resource of only ?? config.set.resources) examine(resource, resource.body);
  return result;
}

export function lint(config: Config, only?: readonly Resource[]): Flaw[] {
  return survey(config, only).flaws;
}

import type { MessageType } from "../../evidence/envoy/api.js";
import type { Dump } from "../../evidence/envoy/dump.js";
import type { FieldPath, JsonObject } from "../../evidence/envoy/messages.js";
import type { Resource, ResourceSet } from "../../evidence/envoy/resources.js";
import type { Visit, Visitors } from "../../evidence/envoy/walk.js";
import type { Config } from "../../mesh/envoy/config.js";
import type { Effect, RejectionFacts, RuleInfo } from "../rule.js";

/** What a set of resources may say of itself besides. */
export interface LintedSet extends ResourceSet, Partial<Pick<Dump, "warming" | "rejections">> {
  /** The user vouches that nothing else exists, not even in a bootstrap. */
  isWhole?: boolean;
  /** What a server was asked for, and did not send. */
  missing?: readonly Pick<Resource, "type" | "name">[];
}

export interface Place {
  /** Absent for the bootstrap itself. */
  resource?: Resource;
  path: FieldPath;
}

export interface Details {
  /** Where the fault is not in the resource that is being walked. */
  resource?: Resource;
  clashesWith?: Place;
  /** Envoy meets the fault while it decodes a response, and so before it applies any of it. */
  whileDecoding?: boolean;
  /** What Envoy itself said, where a rejection was seen and not predicted. */
  rejection?: RejectionFacts;
}

/** A message on the way from a resource to the one that is being visited. */
export interface Ancestor {
  message: JsonObject;
  type: MessageType;
  /** The length of its path, and the last step of that. */
  depth: number;
  step?: string | number;
}

/** What a rule sees of the walk, and how it reports. Paths start at the resource. */
export interface Scan {
  readonly config: Config;
  readonly set: LintedSet;
  /** The resource that is being walked. Absent for the bootstrap. */
  readonly resource?: Resource;
  /** Outermost first, and ending with the message that is being visited. */
  readonly ancestors: readonly Ancestor[];
  /** An admin dump shows that an Envoy took the resource. It may be older or newer than the one that lint models. */
  readonly isDumped: boolean;
  /** Envoy refuses the config. `problem` is a clause, which follows what is lost. */
  reject(path: FieldPath, problem: string, help: string, details?: Details): void;
  /** Envoy takes the config, or may. `message` says what happens to traffic. */
  report(effect: Effect, path: FieldPath, message: string, help: string, details?: Details): void;
  /** Lists `item` among what was not checked. */
  skip(what: string, why: string, item: string): void;
}

export interface Watchers extends Visitors {
  /** Called for each message of the types that `wants` picks. */
  every?: Visit;
  wants?(type: MessageType): boolean;
  /** Called for each message in which a fault is marked. */
  marked?: Visit;
  /** Called once, unless only some resources are examined. */
  whole?(): void;
  /** Called before a resource, or the bootstrap, is walked. */
  start?(resource: Resource | undefined): void;
}

export interface ConfigRule extends RuleInfo {
  /** Called once for each config. All rules share one walk of it. */
  watch(scan: Scan): Watchers;
}

export function defineConfigRule(rule: Omit<ConfigRule, "views">): ConfigRule {
  return { views: ["served"], ...rule };
}

/** Whether the visited message is inside an Any, which Envoy opens only when it builds the extension. */
export const isInExtension = ({ ancestors }: Scan): boolean =>
  ancestors.some(({ type }) => type.name === "google.protobuf.Any");

/** Whether the visited message is part of a bootstrap that Envoy has yet to start with. */
export const isInBootstrap = ({ resource, isDumped }: Scan): boolean => !isDumped && (resource?.isStatic ?? !resource);

/** The type of the message that holds the visited one. */
export const parentType = ({ ancestors }: Scan): string => ancestors.at(-2)?.type.name ?? "";

export type Refuse = (when: unknown, field: string | FieldPath, problem: string, help: string) => void;

/** For a list of checks on the message at `path`: each rejects its field when its condition holds. */
export function refuser(scan: Scan, path: FieldPath): Refuse {
  return (when, field, problem, help) => {
    if (when) scan.reject(path.concat(field), problem, help);
  };
}

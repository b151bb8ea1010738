import { optional } from "../../../evidence/attempt.js";
import type { Dump } from "../../../evidence/envoy/dump.js";
import { type Reference, referencesOf } from "../../../evidence/envoy/references.js";
import type { Resource } from "../../../evidence/envoy/resources.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { uniqueBy } from "../../../support/collections.js";
import { configOf } from "../../envoy/config.js";
import { type ObjectRef, refOf } from "../../kube/refs.js";
import type { Install } from "../control-plane.js";
import { dumpOf } from "../hops.js";
import { destinationRuleBehind } from "../origin.js";
import { patchesFor } from "../patches/patch.js";
import { keyOf } from "./path-drift.js";

/** What a listener or cluster cannot start without, and the proxy does not have. */
export function awaitedBy(resource: Resource, dump: Dump): Reference[] {
  const lacking = referencesOf(resource).filter(
    ({ type, name, source }) => source !== undefined && !configOf(dump).find(type, name),
  );
  return uniqueBy(lacking, keyOf);
}

/** The listeners and clusters that `matters` picks, and that are warming in two samples. */
export function lastingWarming(pod: Pod, matters: (resource: Resource) => boolean, evidence: Evidence): Resource[] {
  const first = dumpOf(pod, evidence).warming.filter(
    (each) => (each.type === "lds" || each.type === "cds") && matters(each),
  );
  if (first.length === 0) return [];
  const second = dumpOf(pod, evidence.later()).warming.map(keyOf);
  return first.filter((each) => second.includes(keyOf(each)));
}

const WASM_PLUGIN = /^extensions\.istio\.io\/wasmplugin\/([^.]+)\.(.+)$/;

/** The object that makes a proxy ask for something by this name. */
export function askerOf(
  { type, name }: Pick<Reference, "type" | "name">,
  resource: Resource | undefined,
  { pod, install }: { pod: Pod; install: Install },
  evidence: Evidence,
): ObjectRef | undefined {
  const [, namespace, plugin] = WASM_PLUGIN.exec(name) ?? [];
  if (plugin) return { kind: "WasmPlugin", group: "extensions.istio.io", namespace, name: plugin };
  const patches = optional(() => patchesFor(pod, install, dumpOf(pod, evidence), evidence).patches) ?? [];
  const field = { ecds: "name", sds: "name", rds: "route_config_name", eds: "service_name" }[type as string];
  const patch = patches.findLast(
    ({ applyTo, value }) =>
      applyTo !== "EXTENSION_CONFIG" && JSON.stringify(value).includes(`"${field}":${JSON.stringify(name)}`),
  );
  if (patch) return refOf(patch.filter, `spec.configPatches[${patch.index}].patch.value`);
  return type === "sds" && name.includes("://") && resource?.type === "cds"
    ? destinationRuleBehind(resource.body, evidence)?.ref
    : undefined;
}

import { flatMapTogether, optional, together } from "../../../evidence/attempt.js";
import type { Dump } from "../../../evidence/envoy/dump.js";
import type { FieldPath } from "../../../evidence/envoy/messages.js";
import type { Resource, ResourceSet } from "../../../evidence/envoy/resources.js";
import { derived, type Evidence } from "../../../evidence/evidence.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { groupBy, onceFor, uniqueBy } from "../../../support/collections.js";
import { configOf } from "../../envoy/config.js";
import { differences } from "../../envoy/drift.js";
import { unlessGone } from "../../kube/pods.js";
import type { Call } from "../call.js";
import { isCompared } from "../call.js";
import type { Install } from "../control-plane.js";
import { dumpOf, type Hop, traceAs } from "../hops.js";
import { revisionOf } from "../proxy.js";
import { replicaFor, servedTo } from "../served.js";

// Two configs are compared only where a call passes through them: the call is traced through each, and the filter chain,
// the route and the clusters that it meets are set side by side.

export interface PathPart {
  type: "lds" | "rds" | "cds";
  name: string;
  value: unknown;
}

export interface PathDifference extends Omit<PathPart, "value"> {
  /** The side that lacks it, or the fields in which the two differ. */
  how: "first-lacks" | "second-lacks" | FieldPath[];
}

const OWN_LABEL = /^(statefulset\.kubernetes\.io\/pod-name|apps\.kubernetes\.io\/pod-index)$/;

/** istiod makes the same config for pods with the same labels, so the first of each group is asked for all. */
export function siblingGroups(pods: readonly Pod[]): [Pod, ...Pod[]][] {
  const keyOf = (pod: Pod): string => {
    const labels = Object.entries(pod.metadata.labels).filter(([key]) => !OWN_LABEL.test(key));
    return JSON.stringify([pod.metadata.namespace, revisionOf(pod), labels]);
  };
  return [...groupBy(pods, keyOf).values()];
}

export const installFor = (pod: Pod, { install }: Call): Install => ({ ...install, revision: revisionOf(pod) });

function partsOf({ role, call, trace: held }: Hop, set: ResourceSet): PathPart[] {
  const config = configOf(set);
  const { listener, chain, table, host, route, legs } = traceAs(role, held.arrival, { config });
  const routes = call.origin === "named" ? [route?.value] : host?.value.routes;
  const parts: (PathPart | undefined)[] = [
    listener && { type: "lds", name: listener.name, value: chain?.value },
    table?.resource.type === "rds"
      ? { type: "rds", name: table.resource.name, value: host && { ...host.value, routes } }
      : undefined,
    ...[...held.legs, ...legs].map(({ name }): PathPart | undefined => {
      const cluster = config.find("cds", name);
      return cluster && { type: "cds", name, value: cluster.body };
    }),
  ];
  return parts.filter((part) => part !== undefined);
}

// Each set is made once, since indexing it for every hop would take time by the square of the Services.

/** What is warming has arrived, so it counts as held. */
const heldSet = onceFor(
  ({ resources, warming, complete }: Dump): ResourceSet => ({
    resources: uniqueBy([...warming, ...resources], keyOf),
    complete,
  }),
);

const isOwn = ({ type, isStatic }: Resource): boolean => isStatic || type === "sds" || type === "ecds";

/** The bootstrap, secrets and filter configs are not asked of istiod, so the proxy's own stand in. */
const servedSet = onceFor((served: readonly Resource[]) =>
  onceFor(
    ({ resources, complete }: Dump): ResourceSet => ({
      resources: [...served.filter((each) => !isOwn(each)), ...resources.filter(isOwn)],
      complete,
    }),
  ),
);

export function servedParts(hop: Hop, pod: Pod, replica: Pod, evidence: Evidence): PathPart[] {
  return partsOf(hop, servedSet(servedTo(pod, replica, evidence).resources)(hop.dump));
}

export const keyOf = ({ type, name }: { type: string; name: string }): string => `${type} ${name}`;

function compareParts(first: readonly PathPart[], second: readonly PathPart[]): PathDifference[] {
  return uniqueBy([...first, ...second], keyOf).flatMap(({ type, name }): PathDifference[] => {
    const [a, b] = [first, second].map((parts) => parts.find((each) => each.type === type && each.name === name));
    if (!a || !b) return [{ type, name, how: a ? "second-lacks" : "first-lacks" }];
    // istiod lists an inbound cluster's ServiceEntries by the pod's address, which meshdx does not ask with.
    const how = differences(a.value, b.value).filter(
      (path) => !(name.startsWith("inbound|") && path.join(".").startsWith("metadata.filter_metadata.istio.services")),
    );
    return how.length > 0 ? [{ type, name, how }] : [];
  });
}

/**
 * Where two views differ in every sample, while the second stands still. One that follows a moving first view is only
 * a push behind. A third sample, if there is time for one, gives a busy istiod another window.
 */
export function lastingDifferences(
  look: (sample: Evidence) => [PathPart[], PathPart[]],
  evidence: Evidence,
): PathDifference[] {
  const [first, second] = look(evidence);
  const stillIn = (found: PathDifference[], sample: Evidence): PathDifference[] => {
    if (found.length === 0) return [];
    const [firstNow, secondNow] = look(sample);
    const moved = compareParts(second, secondNow).map(keyOf);
    return compareParts(firstNow, secondNow).filter(
      (each) => !moved.includes(keyOf(each)) && found.some((earlier) => keyOf(earlier) === keyOf(each)),
    );
  };
  const twice = stillIn(compareParts(first, second), evidence.later());
  return optional(() => stillIn(twice, evidence.later().later())) ?? twice;
}

export interface Staleness {
  /** The first stands for all. */
  pods: [Pod, ...Pod[]];
  replica: Pod;
  /** Served first, held second. */
  found: PathDifference[];
}

/** Where a hop's proxies hold something other than what their replica serves. */
export const stalenessAt = derived((hop: Hop, evidence): Staleness[] =>
  flatMapTogether(siblingGroups(hop.pods.filter((pod) => isCompared(pod, hop.call))), (pods) => {
    const [pod] = pods;
    const replica = replicaFor(pod, installFor(pod, hop.call), evidence);
    const look = (sample: Evidence): [PathPart[], PathPart[]] =>
      together(
        () => servedParts(hop, pod, replica, sample),
        () => partsOf(hop, heldSet(dumpOf(pod, sample))),
      );
    const found = unlessGone(pod, evidence, () => lastingDifferences(look, evidence));
    return found?.length ? [{ pods, replica, found }] : [];
  }),
);

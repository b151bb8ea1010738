import { Unmodelled } from "../../../support/errors.js";
import { balancingOf, type Upstream } from "./endpoints.js";
import { unknownStep } from "./logic.js";
import type { Ending, Endpoint, Leg, Place } from "./types.js";

export { assignmentNameOf, endpointsIn, type Upstream } from "./endpoints.js";

/** `statuses` are those of a missing and of an empty cluster. A TCP proxy has none: it closes the connection. */
export function legTo(
  named: Place<string>,
  share: number,
  statuses: { missing?: number; empty?: number },
  upstream: Upstream,
): Leg {
  const name = named.value;
  const leg = { name, share, place: named };
  const resource = upstream.config.find("cds", name);
  if (!resource) {
    if (!upstream.config.isComplete("cds"))
      return {
        ...leg,
        unknown: unknownStep(`cluster ${name}`, `cluster ${name} is not in this config, and may come from elsewhere`),
      };
    return {
      ...leg,
      ending: {
        why: "no-cluster",
        status: statuses.missing,
        flag: "NC",
        detail: `there is no cluster ${name}`,
        place: named,
      },
    };
  }
  const cluster = { value: resource.body, resource, path: [] };
  try {
    const balancing = balancingOf(resource.body, upstream);
    const detail = `cluster ${name} has no ${balancing?.endpoints.length ? "healthy " : ""}endpoint`;
    const ending: Ending | undefined =
      balancing?.used.length === 0
        ? { why: "no-endpoints", status: statuses.empty, flag: "UH", detail, place: cluster }
        : undefined;
    return { ...leg, cluster, inPanic: false, ...balancing, ending };
  } catch (thrown) {
    if (!(thrown instanceof Unmodelled)) throw thrown;
    return { ...leg, cluster, unknown: thrown };
  }
}

/** The endpoints that take this leg's calls. */
export function usableEndpoints({ used = [], ending }: Leg): Endpoint[] {
  return ending ? [] : used;
}

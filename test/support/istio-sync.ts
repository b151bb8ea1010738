import { gap, observed } from "../../src/evidence/observation.js";
import { comparingViews, edit, recorded } from "./istio-world.js";

// Changes to what istiod and the proxies say of their streams, on a healthy mesh with two replicas.

export const compared = (name: string) => (world) => {
  recorded(name)(world);
  comparingViews(world);
};
export const twoReplicas = compared("healthy-two-replicas");
export const asTenant = compared("healthy-two-replicas.tenant");

export const failing =
  (key: RegExp, detail: string, peer?: string, fromSample = 0) =>
  (world) =>
    world.changes.push({ key, fromSample, apply: () => gap("unreachable", detail, { peer }) });

export const debugPortOff = failing(/^istiod-/, "GET /debug/syncz gave HTTP 404");
export const plaintextPortOff = failing(/^xds /, "nothing listens there", "refused");

/** A change to the first sample alone. */
export const briefly = (key: RegExp, change) => (world) => {
  let first: unknown;
  world.changes.push(
    {
      key,
      fromSample: 0,
      apply(answer) {
        first = structuredClone(answer.value);
        return observed(change(answer.value) ?? answer.value);
      },
    },
    { key, fromSample: 1, apply: () => observed(first) },
  );
};

export const counters = (values) => (stats) =>
  stats.map(([name, value]) => [name, values[/^cluster\.xds-grpc;?\.upstream_rq_(\w+)$/.exec(name)?.[1]] ?? value]);
export const streamClosed = (app: string) => edit(new RegExp(`^envoy-stats \\S+/${app}-`), counters({ active: 0 }));

export const resourceIn = ({ resources }, type: string, name: RegExp) =>
  resources.find((each) => each.type === type && name.test(each.name));

export const editPod = (app: string, change) =>
  edit(
    /^list pods istio-healthy/,
    (pods) =>
      void change(
        pods.find(({ metadata }) => metadata.labels.app === app),
        pods,
      ),
  );

export function makeUnready(pod) {
  for (const condition of pod.status.conditions) if (condition.type === "Ready") condition.status = "False";
}

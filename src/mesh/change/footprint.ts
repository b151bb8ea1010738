import { attempt, MissingEvidence, mapTogether, NotChecked, type Obstacle } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { VirtualService } from "../../evidence/istio/objects.js";
import { VIRTUAL_SERVICES } from "../../evidence/istio/resources.js";
import type { KubeObject } from "../../evidence/kube-objects.js";
import { ALL_NAMESPACES, list } from "../../evidence/kube-queries.js";
import type { Change } from "../../evidence/manifest.js";
import { groupBy } from "../../support/collections.js";
import { listOf } from "../../support/text.js";
import { isNamespaceName } from "../admission/reach.js";
import { waysOf } from "../istio/inventory/ways.js";
import { groupOf } from "../kube/refs.js";
import { type Holding, holdingsIn, type Mesh } from "../sweep/holdings.js";
import { inNamespace } from "../sweep/lens.js";
import { isWorkload } from "./applied.js";
import { worldsOf } from "./overlay.js";
import { proposalOf } from "./proposal.js";

/** Where a change can have an effect, once it is applied. */
export interface Footprint {
  holdings: Holding[];
  limits: Obstacle[];
}

/** What the files themselves tell of a mesh, before any pod runs. */
function signsIn(objects: readonly KubeObject[]): Mesh[] {
  const marks = objects.flatMap((object) =>
    Object.entries({
      ...object.metadata.annotations,
      ...(isWorkload(object) && { ...object.spec.templateLabels, ...object.spec.templateAnnotations }),
    }),
  );
  const keys = marks.flatMap(([key, value]) => (value === "disabled" || value === "false" ? [] : [key]));
  return (["linkerd", "istio"] as const).filter((mesh) => keys.some((key) => key.includes(`${mesh}.io/`)));
}

/** A VirtualService of another namespace can lean on a subset, a port or a gateway of these. */
function leaningOn(namespaces: ReadonlySet<string>, evidence: Evidence): Holding[] {
  const leans = (route: VirtualService): boolean =>
    waysOf(route).some(({ written }) => namespaces.has(written.split(".")[1] ?? "")) ||
    (route.spec.gateways ?? []).some((gateway) => gateway.includes("/") && namespaces.has(gateway.split("/")[0] ?? ""));
  const routes = (evidence.maybe(list(VIRTUAL_SERVICES, ALL_NAMESPACES)) ?? []).filter(
    (route) => !namespaces.has(route.metadata.namespace) && leans(route),
  );
  return [...groupBy(routes, ({ metadata }) => metadata.namespace)].map(([namespace, objects]) => ({
    namespace,
    mesh: "istio",
    services: [],
    workloads: [],
    objects,
    hasControlPlane: false,
    includes: ({ kind, metadata }) =>
      kind === "VirtualService" && objects.some((each) => each.metadata.name === metadata.name),
  }));
}

export const footprintOf = derived((change: Change, evidence): Footprint => {
  const { after } = worldsOf(change, evidence);
  const { objects, namespaces } = proposalOf(change);
  const { mesh } = change;
  const found = mapTogether([...namespaces].filter(isNamespaceName), (namespace) => {
    const own = inNamespace(objects, namespace);
    return {
      namespace,
      own,
      held: attempt(() => holdingsIn(namespace, { mesh }, after, mesh ? [mesh] : signsIn(own))),
    };
  });
  const holdings = found.flatMap(({ held }) => (held.ok ? held.value : []));
  const meshless = found.flatMap(({ namespace, own, held }) =>
    held.ok && held.value.length === 0 && own.some((each) => groupOf(each).startsWith("gateway.")) ? [namespace] : [],
  );
  const unread = found.flatMap(({ namespace, held }): Obstacle[] => {
    if (held.ok) return [];
    const isDenied = held.obstacle instanceof MissingEvidence && held.obstacle.gap.gap === "denied";
    const why = "you may not read it, so what the files would do there was not judged";
    return [isDenied ? new NotChecked(`namespace ${namespace}`, why) : held.obstacle];
  });
  const why = `nothing shows which mesh ${listOf(meshless)} is in, so its routes' effect was not judged; pass --mesh`;
  const ofIstio = new Set(holdings.flatMap((each) => (each.mesh === "istio" ? [each.namespace] : [])));
  return {
    holdings: [...holdings, ...(ofIstio.size > 0 ? leaningOn(ofIstio, after) : [])],
    limits: [...unread, ...(meshless.length > 0 ? [new NotChecked("mesh", why)] : [])],
  };
});

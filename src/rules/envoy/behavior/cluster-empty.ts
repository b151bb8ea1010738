import { type Assignment, type Cluster, type FieldPath, marksOf } from "../../../evidence/envoy/messages.js";
import { referencesOf } from "../../../evidence/envoy/references.js";
import { discoveryOf } from "../../../mesh/envoy/validate/clusters.js";
import { defineConfigRule, type Scan } from "../config-rule.js";

/** Istio sends what it means to drop to a cluster of this name, which has no endpoints. */
const BLACK_HOLE = "BlackHoleCluster";
const UNUSABLE = /^(UNHEALTHY|DRAINING|TIMEOUT)$/;

function lackOf({ endpoints = [] }: Assignment): "empty" | "unhealthy" | undefined {
  let lack: "empty" | "unhealthy" = "empty";
  for (const { lb_endpoints = [], leds_cluster_locality_config, load_balancer_endpoints } of endpoints) {
    if (leds_cluster_locality_config || load_balancer_endpoints) return undefined;
    if (lb_endpoints.some(({ health_status = "" }) => !UNUSABLE.test(health_status))) return undefined;
    if (lb_endpoints.length > 0) lack = "unhealthy";
  }
  return lack;
}

function outcomeOf(lack: "empty" | "unhealthy", cluster: Cluster | undefined): { fails: boolean; message: string } {
  if (lack === "empty") return { fails: true, message: "Requests to this cluster get 503 UH: it has no endpoints." };
  const { healthy_panic_threshold: panic, zone_aware_lb_config: zones } = cluster?.common_lb_config ?? {};
  const fails = (panic !== undefined && !panic.value) || zones?.fail_traffic_on_panic === true;
  const outcome = fails ? "get 503 UH" : "may fail";
  return { fails, message: `Requests to this cluster ${outcome}: none of its endpoints is healthy.` };
}

/** The clusters that something sends to, and for each endpoint set a cluster that takes it. */
function usesIn({ set }: Scan): { used: Set<string>; takers: Map<string, Cluster> } {
  const uses = { used: new Set<string>(), takers: new Map<string, Cluster>() };
  for (const resource of set.resources) {
    for (const { type, name, use } of referencesOf(resource)) {
      if (type === "cds" && use !== "mirror" && resource.type !== "cds") uses.used.add(name);
      if (type === "eds" && resource.type === "cds") uses.takers.set(name, resource.body);
    }
  }
  return uses;
}

export const clusterEmpty = defineConfigRule({
  id: "envoy/cluster-empty",
  axis: "behavior",
  stage: "endpoints",
  page: {
    title: "A cluster has no endpoint, or no healthy one",
    cause:
      "A request to a cluster without endpoints gets 503 with the flag UH. It is an error where the endpoints are written inline and traffic is sent there. Endpoints from EDS come and go, so there it is a warning. With none healthy, Envoy panics and uses them all, unless the panic threshold is 0.",
    fix: "Add endpoints, or find out why the control plane has none that are ready.",
  },
  watch(scan) {
    let uses: ReturnType<typeof usesIn> | undefined;
    const check = (assignment: Assignment, path: FieldPath, inline?: Cluster): void => {
      const lack = lackOf(assignment);
      if (!lack) return;
      uses ??= usesIn(scan);
      const cluster = inline ?? uses.takers.get(assignment.cluster_name ?? "");
      // A dump lists the endpoints of every cluster, and not only those that came over EDS.
      if (!cluster && scan.config.isComplete("cds")) return;
      const { fails, message } = outcomeOf(lack, cluster);
      const isError = fails && inline && uses.used.has(inline.name ?? "");
      const help = inline
        ? "List a usable endpoint in load_assignment."
        : "Check that the service has ready instances, and that its selector finds them.";
      scan.report(isError ? "fails" : "inert", path, message, help);
    };
    return {
      start(resource) {
        if (resource?.name === BLACK_HOLE) return;
        if (resource?.type === "eds") check(resource.body, ["endpoints"]);
        if (resource?.type !== "cds" || marksOf(resource.body)["@invalid"]) return;
        if (/^(STATIC|STRICT_DNS)$/.test(discoveryOf(resource.body)) && !resource.body.eds_cluster_config)
          check(resource.body.load_assignment ?? {}, ["load_assignment"], resource.body);
      },
    };
  },
});

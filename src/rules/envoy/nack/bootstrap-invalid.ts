import { type Bootstrap, marksOf } from "../../../evidence/envoy/messages.js";
import { referencesOf } from "../../../evidence/envoy/references.js";
import { repeats } from "../../../mesh/envoy/validate/repeats.js";
import { defineConfigRule, type Refuse, refuser, type Scan } from "../config-rule.js";
import { quoted } from "../wording.js";

function checkRuntime({ layered_runtime: { layers = [] } = {} }: Bootstrap, refuse: Refuse): void {
  for (const [index] of repeats(layers.map(({ name }) => name)))
    refuse(true, ["layered_runtime", "layers", index, "name"], "two runtime layers have one name", "Rename one.");
  for (const [index] of repeats(layers.map(({ admin_layer }) => admin_layer && "admin")))
    refuse(true, ["layered_runtime", "layers", index], "the runtime has two admin layers", "Remove one.");
}

function checkOverload(
  { overload_manager: { resource_monitors = [], actions = [] } = {} }: Bootstrap,
  refuse: Refuse,
): void {
  const monitors = new Set(resource_monitors.map(({ name }) => name));
  for (const [index, { triggers = [] }] of actions.entries()) {
    for (const [position, { name = "" }] of triggers.entries())
      refuse(
        !monitors.has(name),
        ["overload_manager", "actions", index, "triggers", position, "name"],
        `there is no resource monitor ${quoted(name)}`,
        "Add it to resource_monitors.",
      );
  }
}

function usesXds({ dynamic_resources: dynamic }: Bootstrap, { set }: Scan): boolean {
  const subscribes = set.resources.some((each) => each.isStatic && referencesOf(each).some(({ source }) => source));
  return subscribes || Boolean(dynamic?.ads_config ?? dynamic?.cds_config ?? dynamic?.lds_config);
}

export const bootstrapInvalid = defineConfigRule({
  id: "envoy/bootstrap-invalid",
  axis: "nack",
  stage: "control-plane",
  page: {
    title: "A bootstrap's settings do not fit together",
    cause:
      "Envoy checks its runtime layers, local cluster, overload actions and stats settings at start. To use xDS it also needs a node id and cluster. Flags can give those, so their absence is a warning.",
    fix: "Change the field that the finding names.",
  },
  watch: (scan) => ({
    "envoy.config.bootstrap.v3.Bootstrap": (bootstrap, path) => {
      if (scan.isDumped) return;
      const refuse = refuser(scan, path);
      checkRuntime(bootstrap, refuse);
      checkOverload(bootstrap, refuse);
      const { node, cluster_manager: { local_cluster_name: local = "" } = {} } = bootstrap;
      refuse(
        local && !scan.config.find("cds", local)?.isStatic,
        ["cluster_manager", "local_cluster_name"],
        `the local cluster ${quoted(local)} is not in the bootstrap`,
        "Define it in static_resources.clusters.",
      );
      refuse(
        bootstrap.stats_flush_interval && bootstrap.stats_flush_on_admin,
        "stats_flush_on_admin",
        "stats are flushed both on a timer and on demand",
        "Keep one of the two.",
      );
      if (!(node?.id && node.cluster) && !marksOf(node ?? {})["@invalid"] && usesXds(bootstrap, scan))
        scan.report(
          "later",
          ["node"],
          "Envoy does not start unless it runs with --service-node and --service-cluster: xDS needs a node id and cluster.",
          "Write node: {id: …, cluster: …}, or pass those flags.",
        );
    },
    "envoy.extensions.transport_sockets.tls.v3.Secret": ({ name: _, ...content }, path) => {
      if (scan.resource?.isStatic && !scan.isDumped && Object.keys(content).length === 0)
        scan.reject(
          path,
          "a static secret holds nothing",
          "Add tls_certificate, validation_context or generic_secret.",
        );
    },
  }),
});

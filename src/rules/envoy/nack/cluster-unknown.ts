import { defineConfigRule, isInBootstrap } from "../config-rule.js";
import { isCheckedOnLoad, isClusterAbsent, nameSuggester, referencesHere } from "../references.js";
import { quoted } from "../wording.js";

export const clusterUnknown = defineConfigRule({
  id: "envoy/cluster-unknown",
  axis: "nack",
  stage: "route",
  page: {
    title: "A route that Envoy validates names a cluster that does not exist",
    cause:
      "Envoy checks a route table's clusters as it loads it only with validate_clusters, which is on by default for an inline table and off for one from RDS. A table in the bootstrap is checked before CDS has answered. The Zipkin and Datadog tracers check their collector too.",
    fix: "Define the cluster or correct its name. If it comes later, from CDS, set validate_clusters: false.",
  },
  watch(scan) {
    const suggest = nameSuggester(scan);
    return {
      start() {
        for (const reference of referencesHere(scan)) {
          const { type, name, path } = reference;
          if (type !== "cds" || !isClusterAbsent(scan, reference) || !isCheckedOnLoad(scan, reference)) continue;
          const isEarly = isInBootstrap(scan) && scan.set.bootstrap?.dynamic_resources?.cds_config;
          const help = isEarly
            ? "Define it in the bootstrap. For a route to a cluster from CDS, set validate_clusters: false on the route table."
            : `Define the cluster, or correct the name.${scan.set.bootstrap ? "" : " If the bootstrap defines it, lint that too."}`;
          scan.reject(
            path,
            `there is no ${isEarly ? "static " : ""}cluster ${quoted(name)}`,
            suggest("cds", name) + help,
          );
        }
      },
    };
  },
});

import { type Cluster, contentOf, type FieldPath, marksOf } from "../../../evidence/envoy/messages.js";
import { discoveryOf } from "../../../mesh/envoy/validate/clusters.js";
import { defineConfigRule, type Refuse, refuser, type Scan } from "../config-rule.js";

const USUAL_RING = { least: 1024, most: 8 * 2 ** 20 };

function isPrime(number: number): boolean {
  for (let divisor = 2; divisor * divisor <= number; divisor++) if (number % divisor === 0) return false;
  return number > 1;
}

function checkPolicy(cluster: Cluster, refuse: Refuse): void {
  const { lb_policy: policy, load_balancing_policy: typed, lb_subset_config: subsets } = cluster;
  const discovery = discoveryOf(cluster);
  if (typed) {
    refuse(
      !typed.policies?.some(({ typed_extension_config: each }) => contentOf(each?.typed_config).type),
      "load_balancing_policy",
      "load_balancing_policy lists no policy",
      "Add one, or remove it.",
    );
    refuse(
      subsets,
      "lb_subset_config",
      "lb_subset_config cannot stand beside load_balancing_policy",
      "Use the subset policy there.",
    );
  }
  refuse(
    !typed && policy === "LOAD_BALANCING_POLICY_CONFIG",
    "lb_policy",
    "there is no load_balancing_policy",
    "Add one, or choose another lb_policy.",
  );
  refuse(
    subsets?.locality_weight_aware && !cluster.common_lb_config?.locality_weighted_lb_config,
    ["lb_subset_config", "locality_weight_aware"],
    "subsets can follow locality weights only where the cluster does",
    "Set common_lb_config.locality_weighted_lb_config.",
  );
  const first = contentOf(typed?.policies?.[0]?.typed_extension_config?.typed_config).type;
  const isProvided = typed ? first.endsWith(".ClusterProvided") : policy === "CLUSTER_PROVIDED";
  refuse(
    !typed && !isProvided && /^(ORIGINAL_DST|aggregate|dynamic_forward_proxy)$/.test(discovery),
    "lb_policy",
    "a cluster of this type brings its own balancer",
    "Set lb_policy: CLUSTER_PROVIDED.",
  );
  refuse(
    isProvided && /^(STATIC|EDS|\w+_DNS)$/.test(discovery),
    typed ? "load_balancing_policy" : "lb_policy",
    "a cluster of this type provides no balancer",
    "Choose another policy, such as ROUND_ROBIN.",
  );
  refuse(
    !typed && isProvided && subsets,
    "lb_subset_config",
    "CLUSTER_PROVIDED takes no subsets",
    "Remove lb_subset_config.",
  );
}

function checkRing(
  scan: Scan,
  ring: { minimum_ring_size?: string; maximum_ring_size?: string },
  path: FieldPath,
): void {
  const [least, most] = [
    Number(ring.minimum_ring_size ?? USUAL_RING.least),
    Number(ring.maximum_ring_size ?? USUAL_RING.most),
  ];
  if (least > most)
    scan.reject(
      [...path, "minimum_ring_size"],
      `the ring's minimum size, ${least}, is over its maximum, ${most}`,
      "Lower minimum_ring_size.",
    );
}

function checkTable(scan: Scan, { table_size: size }: { table_size?: string }, path: FieldPath): void {
  // The API's own bound is far lower, and reported by itself.
  if (size !== undefined && Number(size) < 2 ** 32 && !isPrime(Number(size)))
    scan.reject(
      [...path, "table_size"],
      `the Maglev table's size, ${size}, is not prime`,
      "Use a prime, such as 65537.",
    );
}

export const balancerInvalid = defineConfigRule({
  id: "envoy/balancer-invalid",
  axis: "nack",
  stage: "endpoints",
  page: {
    title: "A cluster's load balancer cannot be built",
    cause:
      "ORIGINAL_DST, aggregate and forward proxy clusters bring their own balancer and need lb_policy CLUSTER_PROVIDED, which the usual types refuse. A hash ring's bounds must be in order, and a Maglev table's size prime. After either of those two faults, Envoy 1.40 leaves the cluster warming, and may send no NACK.",
    fix: "Change the field that the finding names.",
  },
  watch: (scan) => ({
    "envoy.config.cluster.v3.Cluster": (cluster, path) => {
      if (marksOf(cluster)["@invalid"]) return;
      checkPolicy(cluster, refuser(scan, path));
      const policy =
        cluster.load_balancing_policy || cluster.lb_subset_config?.subset_selectors ? undefined : cluster.lb_policy;
      if (policy === "RING_HASH") checkRing(scan, cluster.ring_hash_lb_config ?? {}, [...path, "ring_hash_lb_config"]);
      if (policy === "MAGLEV") checkTable(scan, cluster.maglev_lb_config ?? {}, [...path, "maglev_lb_config"]);
    },
    "envoy.extensions.load_balancing_policies.ring_hash.v3.RingHash": (ring, path) => checkRing(scan, ring, path),
    "envoy.extensions.load_balancing_policies.maglev.v3.Maglev": (table, path) => checkTable(scan, table, path),
    "envoy.config.cluster.v3.Cluster.LbSubsetConfig.LbSubsetSelector": (selector, path) => {
      const { keys = [], fallback_keys_subset: fallback = [], fallback_policy: policy } = selector;
      const all = new Set(keys);
      const isPart = fallback.length > 0 && new Set(fallback).size < all.size && fallback.every((key) => all.has(key));
      if (keys.length > 0 && (policy === "KEYS_SUBSET" ? !isPart : fallback.length > 0))
        scan.reject(
          [...path, "fallback_keys_subset"],
          "fallback_keys_subset goes with the policy KEYS_SUBSET, and holds some of the selector's keys but not all",
          "Change the keys or the fallback_policy.",
        );
    },
  }),
});

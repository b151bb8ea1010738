import { sum } from "../../../support/collections.js";
import { defineConfigRule, refuser } from "../config-rule.js";

const MOST_TOTAL = 2 ** 32 - 1;

export const weightsInvalid = defineConfigRule({
  id: "envoy/weights-invalid",
  axis: "nack",
  stage: "route",
  page: {
    title: "A route's weighted clusters cannot share its traffic",
    cause:
      "Each weighted cluster needs a weight, and either a name or a cluster_header. The weights must total more than 0 and fit 32 bits. They need not total 100.",
    fix: "Give each cluster a weight, and at least one a weight above 0.",
  },
  watch: (scan) => ({
    "envoy.config.route.v3.WeightedCluster": ({ clusters = [] }, path) => {
      const refuse = refuser(scan, path);
      for (const [index, { name, cluster_header, weight }] of clusters.entries()) {
        refuse(
          weight === undefined,
          ["clusters", index, "weight"],
          "a weighted cluster has no weight",
          "Add one. It may be 0.",
        );
        refuse(
          !name === !cluster_header,
          ["clusters", index, "name"],
          "a weighted cluster needs either name or cluster_header",
          "Set exactly one of them.",
        );
      }
      const total = sum(clusters.map(({ weight = Number.NaN }) => weight));
      refuse(
        clusters.length > 0 && total === 0,
        "clusters",
        "the weights total 0",
        "Give one cluster a weight above 0.",
      );
      refuse(total > MOST_TOTAL, "clusters", `the weights total more than ${MOST_TOTAL}`, "Scale them down.");
    },
  }),
});

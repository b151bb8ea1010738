import { XDS } from "../../../evidence/envoy/resources.js";
import { defineConfigRule } from "../config-rule.js";
import { namesakes } from "../namesakes.js";
import { quoted } from "../wording.js";

export const nameRepeated = defineConfigRule({
  id: "envoy/name-repeated",
  axis: "nack",
  stage: "control-plane",
  page: {
    title: "Two resources have one name",
    cause:
      "Envoy takes the first listener or cluster of a name in a response, and rejects the second. In a bootstrap, two clusters or two secrets with one name stop it from starting.",
    fix: "Rename or remove one of them.",
  },
  watch: (scan) => ({
    start: namesakes(scan, (resource, first, isRefused) => {
      if (isRefused)
        scan.reject(
          ["name"],
          `another ${XDS[resource.type].noun} ${resource.name ? `is named ${quoted(resource.name)}` : "has no name either"}`,
          "Rename or remove one of them.",
          { clashesWith: { resource: first, path: ["name"] } },
        );
    }),
  }),
});

import { XDS } from "../../../evidence/envoy/resources.js";
import { defineConfigRule } from "../config-rule.js";
import { namesakes } from "../namesakes.js";

export const nameShadowed = defineConfigRule({
  id: "envoy/name-shadowed",
  axis: "behavior",
  stage: "control-plane",
  page: {
    title: "A resource is passed over for another of its name",
    cause:
      "Envoy never replaces a listener or cluster of the bootstrap. It accepts another of that name, from the bootstrap or from xDS, and does nothing with it. Of two route tables, endpoint sets or secrets with one name it uses only one.",
    fix: "Rename or remove one of them.",
  },
  watch: (scan) => ({
    start: namesakes(scan, ({ type }, first, isRefused) => {
      const path = [type === "eds" ? "cluster_name" : "name"];
      const message = first.isStatic
        ? `Envoy ignores this ${XDS[type].noun}: the bootstrap already has one of that name.`
        : `Envoy uses only one ${XDS[type].noun} of this name, and there are several.`;
      if (!isRefused)
        scan.report("inert", path, message, "Rename or remove one of them.", {
          clashesWith: { resource: first, path },
        });
    }),
  }),
});

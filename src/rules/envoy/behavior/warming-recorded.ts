import { referencesOf } from "../../../evidence/envoy/references.js";
import { XDS } from "../../../evidence/envoy/resources.js";
import { defineConfigRule } from "../config-rule.js";
import { quoted } from "../wording.js";

export const warmingRecorded = defineConfigRule({
  id: "envoy/warming-recorded",
  axis: "behavior",
  stage: "control-plane",
  page: {
    title: "An admin dump holds a resource that is still warming",
    cause:
      "Envoy has accepted the resource and does not use it yet, because it waits for a route table, endpoints or a secret. It is an error where no earlier version serves meanwhile, and a warning otherwise. A dump is one moment, so take another to see whether it lasts.",
    fix: "Serve what it waits for.",
  },
  watch: (scan) => ({
    whole() {
      const { config, set } = scan;
      for (const resource of set.warming ?? []) {
        const awaited = referencesOf(resource).find(({ type, name, source }) => source && !config.find(type, name));
        const isServed = config.find(resource.type, resource.name) !== undefined;
        const state = isServed ? "Traffic still takes the version before" : "Traffic that needs it fails";
        const why = resource.type === "sds" ? "has not been sent" : "is still warming";
        const cause = awaited
          ? `, and names the ${XDS[awaited.type].noun} ${quoted(awaited.name)}, which the dump lacks`
          : "";
        scan.report(
          isServed ? "inert" : "fails",
          awaited?.path ?? [],
          `${state}: this ${XDS[resource.type].noun} ${why}${cause}.`,
          "Take another dump. If it lasts, make the control plane send what is missing.",
          { resource },
        );
      }
    },
  }),
});

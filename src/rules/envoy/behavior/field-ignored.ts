import { MERGE_KEY } from "../../../evidence/envoy/normalize.js";
import { defineConfigRule, isInBootstrap } from "../config-rule.js";
import { unknownFields } from "../unknown-fields.js";
import { fieldName } from "../wording.js";

export const fieldIgnored = defineConfigRule({
  id: "envoy/field-ignored",
  axis: "behavior",
  stage: "control-plane",
  page: {
    title: "A dynamic resource has a field that Envoy does not know",
    cause:
      "Over xDS, Envoy drops an unknown field, counts it in server.dynamic_unknown_fields and accepts the rest. With --reject-unknown-dynamic-fields it rejects the resource.",
    fix: "Write the field as the finding shows, or remove it.",
  },
  watch: (scan) => ({
    marked: unknownFields(scan, (path, problem, help) => {
      if (isInBootstrap(scan)) return;
      if (path.at(-1) === MERGE_KEY)
        scan.skip("merge key", "it was applied, which Envoy would not do if it read this file itself", MERGE_KEY);
      else if (scan.isDumped) scan.skip("fields", "the API that meshdx knows lacks them", fieldName(path));
      else scan.report("inert", path, `Envoy ignores this setting: ${problem}.`, help);
    }),
  }),
});

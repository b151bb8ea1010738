import { defineConfigRule, isInBootstrap } from "../config-rule.js";
import { unknownFields } from "../unknown-fields.js";

export const unknownField = defineConfigRule({
  id: "envoy/unknown-field",
  axis: "nack",
  stage: "control-plane",
  page: {
    title: "A bootstrap has a field that Envoy does not know",
    cause:
      "Envoy refuses to start on a bootstrap with an unknown field, unless it runs with --allow-unknown-static-fields. The usual causes are a misspelling, wrong indentation, and a field of the retired v2 API.",
    fix: "Write the field as the finding shows, or remove it.",
  },
  watch: (scan) => ({
    marked: unknownFields(scan, (path, problem, help) => {
      if (isInBootstrap(scan)) scan.reject(path, problem, help);
    }),
  }),
});

import { marksOf } from "../../../evidence/envoy/messages.js";
import { defineConfigRule } from "../config-rule.js";
import { isUnusedSecret } from "../references.js";

export const contentUnusable = defineConfigRule({
  id: "envoy/content-unusable",
  axis: "nack",
  stage: "control-plane",
  page: {
    title: "An inline certificate, key, key set, script or body is of no use to Envoy",
    cause:
      "Envoy parses inline content as it loads it: PEM certificates, a private key that must be its certificate's, a JWT key set, and Lua. A direct response's body has a size limit. Files are on the proxy's disk, so they are listed as not checked.",
    fix: "Replace the content. In YAML, write text of several lines as a block that starts with |.",
  },
  watch: (scan) => ({
    marked(message, _, path) {
      const faults = marksOf(message)["@refused"];
      if (!faults || isUnusedSecret(scan)) return;
      for (const [field, fault] of Object.entries(faults))
        scan.reject(
          [...path, field],
          `${field} ${fault}`,
          `Correct ${field}. Its content is not shown, since it may be a secret.`,
        );
    },
    "envoy.config.core.v3.DataSource": ({ filename }) => {
      if (filename && !scan.isDumped && !filename.includes("redacted"))
        scan.skip("files", "Envoy rejects config whose files it cannot read, and they are on its disk", filename);
    },
  }),
});

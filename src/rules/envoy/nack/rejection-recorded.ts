import { type Resource, XDS } from "../../../evidence/envoy/resources.js";
import { defineConfigRule } from "../config-rule.js";

const MOST_SHOWN = 400;

export const rejectionRecorded = defineConfigRule({
  id: "envoy/rejection-recorded",
  axis: "nack",
  stage: "control-plane",
  page: {
    title: "An admin dump records a rejected update",
    cause:
      "Envoy keeps a rejected listener, with its reason, in the dump's error_state until an update succeeds. It goes on with the version that it had, which a restart would lose.",
    fix: "Correct the resource at the control plane.",
  },
  watch: (scan) => ({
    whole() {
      for (const { type, name, details, resource: failed } of scan.set.rejections ?? []) {
        const resource = failed ?? ({ type, name, body: {} } as Resource);
        const text = details.replace(/\s+/g, " ").trim();
        // The reason comes last, after a print of the resource.
        const reason = text.length > MOST_SHOWN ? `...${text.slice(-MOST_SHOWN)}` : text;
        const kept = scan.config.find(type, name) ? "keeps the version before" : "runs without it";
        scan.report(
          "rejected",
          [],
          `Envoy rejected this ${XDS[type].noun}, and ${kept}: ${reason.replace(/\.$/, "")}.`,
          "Correct it at the control plane. A restarted Envoy would not have it at all.",
          { resource, rejection: { text: details, resources: [name], loses: "resource" } },
        );
      }
    },
  }),
});

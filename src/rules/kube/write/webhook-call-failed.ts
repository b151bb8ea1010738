import { ADMISSION_GROUP } from "../../../evidence/admission/webhooks.js";
import { DRY_RUN } from "../../../mesh/admission/hearing.js";
import { groupBy, unique } from "../../../support/collections.js";
import { defineRule } from "../../rule.js";
import { objectsIn, webhookField } from "../broken-webhook.js";
import { failedWebhook, scopeOf, verdicts } from "../write-subjects.js";

const LISTING = ["get", "validatingwebhookconfigurations,mutatingwebhookconfigurations", "-o", "yaml"];

export const webhookCallFailed = defineRule({
  id: "kube/webhook-call-failed",
  axis: "write",
  stage: "control-plane",
  views: ["declared"],
  page: {
    title: "The API server fails to call a webhook",
    cause:
      "A dry run ended with `failed calling webhook`, so the object cannot be written whatever it holds. Where no other finding explains it, the webhook answers a port-forward or lies outside the cluster, and the fault is on the API server's own path to it: a firewall, a NetworkPolicy or a proxy.",
    fix: "Mend what the error names. On a private cluster, let the control plane reach the webhook's pod port.",
  },
  subjects: verdicts,
  check({ all }) {
    const failures = all.flatMap(({ manifest, run, reach }) => {
      if (run?.refusal !== "call-failed") return [];
      const name = run.by ?? "";
      const webhook = failedWebhook(run, reach?.called ?? []);
      // The error names the webhook and not its configuration, which this user could not find.
      const ref = webhook
        ? webhookField(webhook, "clientConfig")
        : { kind: "ValidatingWebhookConfiguration", group: ADMISSION_GROUP, name };
      return [{ manifest, run, name, ref, isFound: webhook !== undefined && !webhook.isAssumed }];
    });
    return [...groupBy(failures, scopeOf).values()].map((group) => {
      const [{ name, ref, run, isFound }] = group;
      const stays = group.some((each) => each.run.verb === "patch") ? ", and what is live stays as it is" : "";
      const texts = unique(group.flatMap((each) => each.run.remarks.map(({ text }) => text))).slice(0, 3);
      return {
        culprit: ref,
        effect: "fails",
        scopes: [scopeOf(group[0])],
        message: `${objectsIn(group.map(({ manifest }) => manifest))} cannot be written${stays}: the API server fails to call webhook ${name}.`,
        evidence: texts.map((text) => ({ source: DRY_RUN, detail: run.host ? `${run.host}: ${text}` : text })),
        help: isFound
          ? "Your file is not at fault. Mend what the error names, or the API server's path to the webhook."
          : `Your file is not at fault. The configuration's name could not be read: ask an administrator for the one with webhook ${name}${run.host ? ` at ${run.host}` : ""}.`,
        kubectl: isFound ? undefined : LISTING,
      };
    });
  },
});

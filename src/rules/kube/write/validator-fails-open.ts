import { DRY_RUN } from "../../../mesh/admission/hearing.js";
import { uniqueBy } from "../../../support/collections.js";
import { defineRule } from "../../rule.js";
import { titleOf, webhookField } from "../broken-webhook.js";
import { scopeOf, verdicts } from "../write-subjects.js";

export const validatorFailsOpen = defineRule({
  id: "kube/validator-fails-open",
  axis: "write",
  stage: "control-plane",
  views: ["declared"],
  explains: ["kube/invalid-admitted"],
  page: {
    title: "A mesh's validator admits an object that is invalid on purpose",
    cause:
      "Under failurePolicy Ignore the API server admits a write when its call to the validator fails, and tells nobody. meshdx dry-runs a small invalid object of its own, and this one was admitted. Where no other finding explains it, the fault is on the API server's own path to the validator, or you may not see the validator's namespace.",
    fix: "Find `failing open` in the API server's log, and mend what it names. Then validate what was applied meanwhile.",
  },
  subjects: verdicts,
  check({ all }) {
    const proofs = all.flatMap(({ manifest, open }) =>
      open.map((webhook) => ({ webhook, namespace: manifest.namespace })),
    );
    return uniqueBy(proofs, ({ webhook }) => scopeOf(webhook)).map(({ webhook, namespace }) => ({
      culprit: webhookField(webhook, "failurePolicy"),
      effect: "fails",
      scopes: [scopeOf(webhook)],
      message: `${titleOf(webhook)} is not heard by the API server, so a write that succeeds proves nothing.`,
      evidence: [
        {
          source: DRY_RUN,
          detail: `an invalid ${webhook.validator?.canary.kind} was admitted in namespace ${namespace}`,
        },
      ],
      help: webhook.isAssumed
        ? "It fails open, skips this namespace or is not installed. Ask someone who may read webhook configurations to run meshdx check."
        : 'Look for "failing open" in the API server\'s log. Firewalls and NetworkPolicies can block its path where a port-forward works.',
    }));
  },
});

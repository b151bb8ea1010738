import { REVISION_LABEL } from "../../../mesh/admission/validators.js";
import { formatLabels, selectorKeys } from "../../../mesh/kube/selectors.js";
import { groupBy } from "../../../support/collections.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { objectsIn, titleOf, webhookField } from "../broken-webhook.js";
import { scopeOf, verdicts } from "../write-subjects.js";

export const validatorSkips = defineRule({
  id: "kube/validator-skips",
  axis: "write",
  stage: "control-plane",
  views: ["declared"],
  explains: ["kube/invalid-admitted"],
  page: {
    title: "A mesh's validator is not called for this namespace or object",
    cause:
      "Linkerd's validators skip a namespace labelled `config.linkerd.io/admission-webhooks=disabled`. Istio's skip an object whose `istio.io/rev` label names no revision that has a validator. The write then succeeds whatever the object holds. It is a warning, and an error when one of the objects is invalid.",
    fix: "Remove or correct the label, or widen the webhook's selector.",
  },
  subjects: verdicts,
  check({ all }) {
    const skips = all.flatMap(({ manifest, reach }) => {
      if (!reach?.skip) return [];
      const { webhook, selector, labels } = reach.skip;
      const keys = selectorKeys(webhook[selector]);
      const held = formatLabels(Object.fromEntries(Object.entries(labels).filter(([key]) => keys.includes(key))));
      const has = held ? `has the label ${held}` : `has no label ${keys.join(" or ")}`;
      return [{ manifest, webhook, selector, has, isRevision: keys.includes(REVISION_LABEL) }];
    });
    return [
      ...groupBy(skips, (skip) => [scopeOf(skip.webhook), skip.manifest.namespace, skip.has].join()).values(),
    ].map((group) => {
      const [{ manifest, webhook, selector, has, isRevision }] = group;
      const objects = objectsIn(group.map((each) => each.manifest));
      const isNamespace = selector === "namespaceSelector";
      return {
        culprit: webhookField(webhook, selector),
        alternatives: isNamespace ? [{ kind: "Namespace", name: manifest.namespace, field: "metadata.labels" }] : [],
        effect: "later",
        causesErrors: true,
        scopes: group.map((each) => `${scopeOf(webhook)}${each.manifest.index}/`),
        message: `${titleOf(webhook)} skips ${isNamespace ? `namespace ${manifest.namespace}` : "objects so labelled"}, so ${objects} would be admitted unchecked.`,
        evidence: [fromKubernetes(`${isNamespace ? `namespace ${manifest.namespace}` : objectsIn([manifest])} ${has}`)],
        help: isRevision
          ? `Set ${REVISION_LABEL} to a revision that is installed. Objects without it need the default revision: istioctl tag set default.`
          : "If that is not meant, change the label or the selector.",
      };
    });
  },
});

import type { ValidatorQuestion } from "../../evidence/admission/question.js";
import type { Change, Manifest } from "../../evidence/manifest.js";
import type { Trouble } from "../../mesh/admission/health.js";
import { failsOpen, type Webhook } from "../../mesh/admission/webhooks.js";
import { type ObjectRef, refOf, withField } from "../../mesh/kube/refs.js";
import { selects } from "../../mesh/kube/selectors.js";
import { groupBy, unique } from "../../support/collections.js";
import { listOf } from "../../support/text.js";
import { type Draft, defineRule, type Rule, type RuleInfo } from "../rule.js";
import { type WebhookSubject, webhooks } from "./write-subjects.js";

export const titleOf = ({ validator, name }: Pick<Webhook, "validator" | "name">): string =>
  validator?.title ?? `Admission webhook ${name}`;

export const webhookField = ({ ref }: Webhook, field: string): ObjectRef => withField(ref, `${ref.field}.${field}`);

export const objectsIn = (manifests: readonly Manifest[]): string =>
  listOf(unique(manifests.map(({ kind, name }) => `${kind} ${name}`)), 3);

/** What a failed call does to a write. */
export function consequenceOf({ webhook, manifests }: WebhookSubject, isPartial = false): string {
  const { validator, objectSelector } = webhook;
  const covered = validator?.judges ?? "the mesh's objects";
  const labelled = selects(objectSelector, {}) ? covered : `those of ${covered} that its objectSelector takes`;
  const often = isPartial ? "some of the time " : "";
  if (!failsOpen(webhook)) return `${often}${manifests ? objectsIn(manifests) : labelled} cannot be written`;
  return validator
    ? `${often}it fails open: ${labelled} are admitted unchecked`
    : `${often}writes go through without it`;
}

/**
 * Another's webhook that fails open stops no write and was its owner's choice. One that needs a label, such as a
 * revision's, may have no object left.
 */
function effectOf({ webhook, manifests, isStillCalled }: WebhookSubject): Draft["effect"] {
  const isIdle = !manifests && !selects(webhook.objectSelector, {});
  return isIdle || isStillCalled || (failsOpen(webhook) && !webhook.validator) ? "later" : "fails";
}

interface Wording {
  /** A clause that says why it cannot be called. */
  cause: string;
  field: string;
  help: string;
  kubectl?: string[];
}

interface BrokenWebhookRule extends Pick<RuleInfo, "id" | "page" | "views"> {
  /** For each trouble that is this rule's. */
  wordings: Partial<Record<Trouble["why"], (subject: WebhookSubject, trouble: Trouble) => Wording>>;
}

/** A rule for one way in which the API server cannot call a webhook. It serves `validate` and `check` alike. */
export function defineBrokenWebhookRule({ wordings, ...info }: BrokenWebhookRule): Rule<Change | ValidatorQuestion> {
  return defineRule({
    ...info,
    axis: "write",
    stage: "control-plane",
    explains: ["kube/webhook-call-failed", "kube/validator-fails-open", "kube/invalid-admitted"],
    subjects: webhooks,
    check(subject) {
      const { webhook, health } = subject;
      return [...groupBy(health.troubles, ({ why }) => why).values()].flatMap((troubles): Draft[] => {
        const wording = wordings[troubles[0].why]?.(subject, troubles[0]);
        if (!wording) return [];
        const { cause, field, help, kubectl } = wording;
        const where =
          troubles[0].pod && troubles.length < health.replicaCount
            ? ` on ${troubles.length} of ${health.replicaCount} replicas`
            : "";
        const when = subject.isStillCalled ? "once the API server's open connection to it ends, " : "";
        return [
          {
            culprit: webhookField(webhook, field),
            alternatives: health.service ? [refOf(health.service)] : [],
            effect: effectOf(subject),
            // Asked about a write, the webhook is the answer. Asked about the mesh, its control plane is.
            partOf: subject.manifests ? undefined : webhook.validator?.mesh,
            message: `${titleOf(webhook)} ${cause}${where}, so ${when}${consequenceOf(subject, health.sound.length > 0)}.`,
            evidence: [
              ...troubles.map(({ pod, detail }) => ({
                source: pod ? `TLS handshake with ${pod}` : "Kubernetes",
                detail,
              })),
              { source: "Kubernetes", detail: `webhook ${webhook.name} has failurePolicy ${webhook.failurePolicy}` },
            ],
            help,
            kubectl,
          },
        ];
      });
    },
  });
}

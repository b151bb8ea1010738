import type { DryRun } from "../../evidence/admission/answers.js";
import type { ValidatorQuestion } from "../../evidence/admission/question.js";
import { type Attempt, mapTogether, type Obstacle } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Change, Manifest } from "../../evidence/manifest.js";
import { type Health, healthOf, type Trouble } from "../../mesh/admission/health.js";
import { webhooksInScope } from "../../mesh/admission/reach.js";
import { type Verdict, verdictsOf } from "../../mesh/admission/verdict.js";
import { failsOpen, hostOf, type Webhook } from "../../mesh/admission/webhooks.js";
import { groupBy, uniqueBy } from "../../support/collections.js";
import { guarded, type Subject, type Subjects } from "../rule.js";

export const scopeOf = ({ ref, name }: Pick<Webhook, "ref" | "name">): string =>
  `write/${ref.kind}/${ref.name}/${name}/`;

/** What hid a part is reported beside what was seen, and not in its place. */
function subjectsOf<S, Q extends object>(find: (question: Q, evidence: Evidence) => [S[], Obstacle[]]): Subjects<S, Q> {
  return {
    find: derived((question: Q, evidence): Attempt<S>[] => {
      const found = guarded("admission", () => find(question, evidence));
      if (!found.ok) return [found];
      const [subjects, obstacles] = found.value;
      return [
        ...subjects.map((value) => ({ ok: true as const, value })),
        ...uniqueBy(obstacles, ({ what }) => what).map((obstacle) => ({ ok: false as const, obstacle })),
      ];
    }),
  };
}

/** One subject for the whole change, since one finding can speak of many objects. */
export const verdicts = subjectsOf((change: Change, evidence): [(Subject & { all: Verdict[] })[], Obstacle[]] => {
  const all = verdictsOf(change, evidence);
  return [all.length > 0 ? [{ scope: "write/", all }] : [], all.flatMap(({ obstacles }) => obstacles)];
});

/** The webhook that a dry run failed to call. Several configurations can share its name, so the host decides. */
export function failedWebhook({ refusal, by, host }: DryRun, called: readonly Webhook[]): Webhook | undefined {
  if (refusal !== "call-failed") return undefined;
  const namesakes = called.filter(({ name }) => name === by);
  const isAt = ({ service, origin, validator, isAssumed }: Webhook): boolean => {
    if (host === undefined) return !isAssumed;
    if (isAssumed) return host.startsWith(`${validator?.stock.service}.`) && host.endsWith(":443");
    return service ? `${hostOf(service)}:${service.port}` === host : origin === `https://${host.replace(/:443$/, "")}`;
  };
  return namesakes.find((webhook) => isAt(webhook) && (webhook.isAssumed || !failsOpen(webhook)));
}

export interface WebhookSubject extends Subject {
  webhook: Webhook;
  health: Health;
  /** The user's objects that it is called for. Absent when no change was given. */
  manifests?: Manifest[];
  /** It fails closed and let the dry runs through, so the API server still holds a connection to it. */
  isStillCalled?: boolean;
}

/** The API server has roots of its own, and does not come by loopback. So its word outweighs these. */
const MAY_BE_OUR_VIEW: Trouble["why"][] = ["bundle-empty", "refused", "mute"];

function calledForChange(change: Change, evidence: Evidence): Omit<WebhookSubject, "scope" | "health">[] {
  const calls = verdictsOf(change, evidence).flatMap(({ manifest, reach, run }) =>
    (reach?.called ?? [])
      // Whether a match condition holds is not known, unless the dry run failed on that webhook.
      .filter((webhook) => !webhook.hasConditions || webhook.validator || (run && failedWebhook(run, [webhook])))
      .map((webhook) => ({ webhook, manifest, isAdmitted: run !== undefined && !run.refusal })),
  );
  return [...groupBy(calls, ({ webhook }) => scopeOf(webhook)).values()].flatMap((group) => {
    const { webhook } = group[0];
    const { troubles, sound } = healthOf(webhook, evidence);
    const isStillCalled = !failsOpen(webhook) && sound.length === 0 && group.every(({ isAdmitted }) => isAdmitted);
    if (isStillCalled && troubles.every(({ why }) => MAY_BE_OUR_VIEW.includes(why))) return [];
    return [{ webhook, manifests: group.map(({ manifest }) => manifest), isStillCalled }];
  });
}

/** The webhooks that a change would reach or, with none given, that any write of a mesh object would. */
export const webhooks = subjectsOf((question: Change | ValidatorQuestion, evidence): [WebhookSubject[], Obstacle[]] => {
  const inScope = "manifests" in question ? undefined : webhooksInScope(question, evidence);
  const called =
    "manifests" in question
      ? calledForChange(question, evidence)
      : (inScope?.called ?? []).map((webhook) => ({ webhook }));
  const subjects = mapTogether(called, (each) => ({
    ...each,
    scope: scopeOf(each.webhook),
    health: healthOf(each.webhook, evidence),
  }));
  return [
    subjects.filter(({ health }) => health.troubles.length + health.sound.length > 0),
    [...(inScope?.obstacles ?? []), ...subjects.flatMap(({ health }) => health.obstacles)],
  ];
});

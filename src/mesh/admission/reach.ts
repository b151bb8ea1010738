import type { ValidatorQuestion } from "../../evidence/admission/question.js";
import type { Place } from "../../evidence/admission/requests.js";
import { type Attempt, attempt, NotChecked, type Obstacle, together } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Labels } from "../../evidence/kube-objects.js";
import { ALL_NAMESPACES, get, list, NAMESPACES } from "../../evidence/kube-queries.js";
import type { Change, Manifest } from "../../evidence/manifest.js";
import { selects } from "../kube/selectors.js";
import { preferredPlace } from "./kinds.js";
import {
  covers,
  coversMeshKinds,
  isNarrow,
  mutatingWebhooks,
  needUnlessDenied,
  STOCK_WEBHOOKS,
  skippedBy,
  validatingWebhooks,
  type Webhook,
} from "./webhooks.js";

// Which webhooks a write reaches.

export interface Skip {
  webhook: Webhook;
  selector: "objectSelector" | "namespaceSelector";
  /** Those that the selector looked at. */
  labels: Labels;
}

export interface Reach {
  called: Webhook[];
  /** Set when a mesh's validator covers the kind, and none is called. */
  skip?: Skip;
  obstacles: Obstacle[];
}

const NAME_LABEL = "kubernetes.io/metadata.name";

export const namespacesIn = derived(
  ({ manifests }: Change) =>
    new Map(
      manifests.flatMap((each) => (each.kind === "Namespace" && each.apiVersion === "v1" ? [[each.name, each]] : [])),
    ),
);

export const isNamespaceName = (name: string): boolean => /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(name);

/** A dry run meets the labels that are live, so those of the files count only for a namespace that they create. */
function namespaceLabels(name: string, change: Change, evidence: Evidence): Labels {
  const denied = new NotChecked(`namespace ${name}`, "you may not read it, so which webhooks select it is not seen");
  const live = needUnlessDenied(get(NAMESPACES, ALL_NAMESPACES, name), denied, evidence);
  return { ...(live ?? namespacesIn(change, evidence).get(name)?.object)?.metadata.labels, [NAME_LABEL]: name };
}

function bothKinds(evidence: Evidence): [Attempt<Webhook[]>, Attempt<Webhook[]>] {
  return together(
    () => attempt(() => validatingWebhooks(evidence)),
    () => attempt(() => mutatingWebhooks(evidence)),
  );
}

const valuesOf = <T>(results: readonly Attempt<T[]>[]): T[] =>
  results.flatMap((result) => (result.ok ? result.value : []));
const obstaclesOf = (results: readonly Attempt<unknown>[]): Obstacle[] =>
  results.flatMap((result) => (result.ok ? [] : [result.obstacle]));

/** Gateway API routes are Linkerd's to judge only where Linkerd is installed. */
function isInstalled({ validator }: Webhook, evidence: Evidence): boolean {
  return !!validator && !!preferredPlace(validator.canary.group, validator.canary.kind, "", evidence);
}

/** For namespaces whose labels are not seen. Few opt out of a mesh's validator, and nothing says that one has opted in. */
const isLikelyCalled = ({ validator, namespaceSelector }: Webhook, namespaces: readonly string[]): boolean =>
  !!validator && namespaces.some((name) => selects(namespaceSelector, { [NAME_LABEL]: name }));

export function reachOf(manifest: Manifest, place: Place, exists: boolean, change: Change, evidence: Evidence): Reach {
  const lists = bothKinds(evidence);
  const isCovering = (webhook: Webhook): boolean => covers(webhook, place, exists ? "UPDATE" : "CREATE");
  const assumed = attempt(() =>
    lists[0].ok ? [] : STOCK_WEBHOOKS.filter((webhook) => isCovering(webhook) && isInstalled(webhook, evidence)),
  );
  const covering = valuesOf([...lists, assumed]).filter(isCovering);
  const labels = manifest.labels ?? {};
  const inNamespace = (): Labels => namespaceLabels(manifest.namespace, change, evidence);
  const results = covering.map((webhook) => ({
    webhook,
    result: attempt(() => skippedBy(webhook, labels, inNamespace)),
  }));
  const called = results.flatMap(({ webhook, result }) =>
    (result.ok ? !result.value : isLikelyCalled(webhook, [manifest.namespace])) ? [webhook] : [],
  );
  const skips = results.flatMap(({ webhook, result }): Skip[] =>
    webhook.validator && result.ok && result.value
      ? [{ webhook, selector: result.value, labels: result.value === "objectSelector" ? labels : inNamespace() }]
      : [],
  );
  // Istio's revisions share the objects out by a label, and the one without it stands for them all.
  const skip = skips.find(({ webhook }) => selects(webhook.objectSelector, {})) ?? skips[0];
  // A revision's own validator is not among the stock ones.
  const isSkipped =
    !called.some(({ validator }) => validator) && !(skip?.webhook.isAssumed && skip.selector === "objectSelector");
  return {
    called,
    skip: isSkipped ? skip : undefined,
    obstacles: obstaclesOf([...lists, assumed, ...results.map(({ result }) => result)]),
  };
}

function labelsInScope({ namespaces }: ValidatorQuestion, evidence: Evidence): Labels[] {
  const denied = new NotChecked("namespaces", "you may not list them, so which webhooks select them is not seen");
  const wanted = new Set(namespaces);
  return needUnlessDenied(list(NAMESPACES, ALL_NAMESPACES), denied, evidence)
    .filter(({ metadata }) => wanted.has(metadata.name))
    .map(({ metadata }) => metadata.labels);
}

/** The webhooks that a write of some mesh object in these namespaces would reach. */
export function webhooksInScope(question: ValidatorQuestion, evidence: Evidence): Reach {
  const lists = bothKinds(evidence);
  const results = valuesOf(lists)
    .filter(
      (webhook) =>
        webhook.validator ||
        (coversMeshKinds(webhook) && !webhook.hasConditions && selects(webhook.objectSelector, {})),
    )
    .map((webhook) => ({
      webhook,
      result: attempt(
        () =>
          !isNarrow(webhook.namespaceSelector) ||
          labelsInScope(question, evidence).some((labels) => selects(webhook.namespaceSelector, labels)),
      ),
    }));
  return {
    called: results.flatMap(({ webhook, result }) =>
      (result.ok ? result.value : isLikelyCalled(webhook, question.namespaces)) ? [webhook] : [],
    ),
    obstacles: obstaclesOf([...lists, ...results.map(({ result }) => result)]),
  };
}

import type { Place } from "../../evidence/admission/requests.js";
import {
  ADMISSION_GROUP,
  MUTATING,
  VALIDATING,
  type WebhookConfiguration,
  type WebhookSpec,
} from "../../evidence/admission/webhooks.js";
import { MissingEvidence, NotChecked } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { LabelSelector, Labels } from "../../evidence/kube-objects.js";
import { ALL_NAMESPACES, list, type Resource } from "../../evidence/kube-queries.js";
import type { Query } from "../../evidence/query.js";
import { type ObjectRef, refOf } from "../kube/refs.js";
import { selectorKeys, selects } from "../kube/selectors.js";
import { GATEWAY_GROUP, VALIDATORS, type Validator, validatorNamed } from "./validators.js";

export interface Webhook extends WebhookSpec {
  /** Its configuration, and its place in it. */
  ref: ObjectRef;
  /** Set for the meshes' own. */
  validator?: Validator;
  isInjected: boolean;
  /** The configurations could not be read, so this is what a stock install has. */
  isAssumed?: true;
}

/** Most engineers may read neither the cluster's configurations nor a webhook's namespace. For them it is "not checked". */
export function needUnlessDenied<T>(query: Query<T>, denied: NotChecked, evidence: Evidence): T {
  const observation = evidence.observe(query);
  if (observation.ok) return observation.value;
  throw observation.gap === "denied" ? denied : new MissingEvidence(query.what, observation);
}

function listed(resource: Resource<WebhookConfiguration>, evidence: Evidence): Webhook[] {
  const denied = new NotChecked("webhooks", "you may not list webhook configurations, so their health is not seen");
  return needUnlessDenied(list(resource, ALL_NAMESPACES), denied, evidence).flatMap((configuration) =>
    configuration.webhooks.map((spec, index) => ({
      ...spec,
      ref: refOf(configuration, `webhooks[${index}]`),
      validator: resource === VALIDATING ? validatorNamed(spec.name) : undefined,
      isInjected: configuration.isInjected,
    })),
  );
}

const webhooksOf = derived(listed);
export const validatingWebhooks = (evidence: Evidence): Webhook[] => webhooksOf(VALIDATING, evidence);
export const mutatingWebhooks = (evidence: Evidence): Webhook[] => webhooksOf(MUTATING, evidence);

export const STOCK_WEBHOOKS: readonly Webhook[] = VALIDATORS.map((validator) => ({
  name: validator.stock.webhook,
  ref: {
    kind: "ValidatingWebhookConfiguration",
    group: ADMISSION_GROUP,
    name: validator.stock.configuration,
    field: "webhooks[0]",
  },
  validator,
  isInjected: false,
  isAssumed: true,
  caBundle: "",
  failurePolicy: "Ignore",
  matchPolicy: "Equivalent",
  rules: [{ apiGroups: validator.stock.groups, apiVersions: ["*"], operations: ["*"], resources: ["*"] }],
  namespaceSelector: {},
  objectSelector: {},
  hasConditions: false,
  ...validator.stock.selectors,
}));

/** The same webhook as another sample shows it. */
export function again({ ref, name }: Webhook, evidence: Evidence): Webhook | undefined {
  const all = ref.kind.startsWith("Mutating") ? mutatingWebhooks(evidence) : validatingWebhooks(evidence);
  return all.find((each) => each.ref.name === ref.name && each.name === name);
}

export const failsOpen = ({ failurePolicy }: Webhook): boolean => failurePolicy === "Ignore";

/** As the API server names it in the URL that it calls, and expects it in the certificate. */
export const hostOf = ({ name, namespace }: NonNullable<Webhook["service"]>): string => `${name}.${namespace}.svc`;

const holds = (names: readonly string[] | undefined, name: string): boolean =>
  names?.some((each) => each === "*" || each === name) === true;

/** Whether its rules cover this write. Its selectors may still skip it. */
export function covers({ rules, matchPolicy }: Webhook, place: Place, operation: "CREATE" | "UPDATE"): boolean {
  return rules.some(
    ({ apiGroups, apiVersions, operations, resources, scope = "*" }) =>
      holds(apiGroups, place.group) &&
      (matchPolicy === "Equivalent" || holds(apiVersions, place.version)) &&
      holds(operations, operation) &&
      (holds(resources, place.plural) || holds(resources, "*/*")) &&
      holds([scope], place.namespace ? "Namespaced" : "Cluster"),
  );
}

/** Whether it is called when some kind of a mesh is written. */
export function coversMeshKinds({ rules }: Webhook): boolean {
  const isOurs = (group: string, resource: string): boolean => {
    const isAny = /^\*(\/\*)?$/.test(resource);
    if (/(^|\.)(linkerd|istio)\.io$/.test(group)) return isAny || !resource.includes("/");
    return [GATEWAY_GROUP, "*"].includes(group) && (isAny || /^(http|grpc|tls|tcp)routes$/.test(resource));
  };
  return rules.some(
    ({ apiGroups = [], operations, resources = [], scope }) =>
      scope !== "Cluster" &&
      (holds(operations, "CREATE") || holds(operations, "UPDATE")) &&
      apiGroups.some((group) => resources.some((resource) => isOurs(group, resource))),
  );
}

export const isNarrow = (selector: LabelSelector): boolean => selectorKeys(selector).length > 0;

/** The selector that leaves an object out. `namespaceLabels` is called only for a selector that needs them. */
export function skippedBy(
  { namespaceSelector, objectSelector }: Webhook,
  labels: Labels,
  namespaceLabels: () => Labels,
): "objectSelector" | "namespaceSelector" | undefined {
  if (!selects(objectSelector, labels)) return "objectSelector";
  return isNarrow(namespaceSelector) && !selects(namespaceSelector, namespaceLabels())
    ? "namespaceSelector"
    : undefined;
}

import type { WebhookSpec } from "../../evidence/admission/webhooks.js";

// The meshes' own validators.

export interface Validator {
  /** As it starts a sentence. */
  title: string;
  mesh: "linkerd" | "istio";
  /** Matches the names of its webhooks. */
  names: RegExp;
  /** What it judges, in words. */
  judges: string;
  /** What a stock install has, for a user who may not read it. */
  stock: { configuration: string; webhook: string; service: string; groups: string[]; selectors: Partial<WebhookSpec> };
  /** An object that fits the CRD's schema, and that this validator has refused in every release. */
  canary: { group: string; kind: string; annotations?: Record<string, string>; spec: Record<string, unknown> };
}

export const GATEWAY_GROUP = "gateway.networking.k8s.io";
const LINKERD_OPT_OUT = "config.linkerd.io/admission-webhooks";
export const REVISION_LABEL = "istio.io/rev";

const UNLESS_OPTED_OUT = {
  namespaceSelector: { matchExpressions: [{ key: LINKERD_OPT_OUT, operator: "NotIn", values: ["disabled"] }] },
};

export const VALIDATORS: readonly Validator[] = [
  {
    title: "Linkerd's sp-validator",
    mesh: "linkerd",
    names: /^linkerd-sp-validator\.linkerd\.io$/,
    judges: "ServiceProfiles",
    stock: {
      configuration: "linkerd-sp-validator-webhook-config",
      webhook: "linkerd-sp-validator.linkerd.io",
      service: "linkerd-sp-validator",
      groups: ["linkerd.io"],
      selectors: UNLESS_OPTED_OUT,
    },
    canary: {
      group: "linkerd.io",
      kind: "ServiceProfile",
      spec: { routes: [{ name: "canary", condition: { method: "GET" }, timeout: "no duration" }] },
    },
  },
  {
    title: "Linkerd's policy-validator",
    mesh: "linkerd",
    names: /^linkerd-policy-validator\.linkerd\.io$/,
    judges: "policies and routes",
    stock: {
      configuration: "linkerd-policy-validator-webhook-config",
      webhook: "linkerd-policy-validator.linkerd.io",
      service: "linkerd-policy-validator",
      groups: ["policy.linkerd.io", GATEWAY_GROUP],
      selectors: UNLESS_OPTED_OUT,
    },
    canary: {
      group: "policy.linkerd.io",
      kind: "AuthorizationPolicy",
      spec: { targetRef: { kind: "Namespace", name: "meshdx-another-namespace" }, requiredAuthenticationRefs: [] },
    },
  },
  {
    title: "Istio's validator",
    mesh: "istio",
    names: /^(rev\.)?validation\.istio\.io$/,
    judges: "Istio's objects",
    stock: {
      configuration: "istiod-default-validator",
      webhook: "validation.istio.io",
      service: "istiod",
      groups: ["networking", "security", "telemetry", "extensions"].map((name) => `${name}.istio.io`),
      selectors: { objectSelector: { matchExpressions: [{ key: REVISION_LABEL, operator: "DoesNotExist" }] } },
    },
    // istiod tests its own webhook with this annotation, and does not log the refusal.
    canary: {
      group: "networking.istio.io",
      kind: "Gateway",
      annotations: { "internal.istio.io/webhook-always-reject": "true" },
      spec: {},
    },
  },
];

export function validatorNamed(webhook: string): Validator | undefined {
  return VALIDATORS.find(({ names }) => names.test(webhook));
}

/** The one whose faults the local check gives for a group's kinds. */
export function validatorFor(group: string): Validator | undefined {
  return VALIDATORS.find(({ stock }) => stock.groups.includes(group));
}

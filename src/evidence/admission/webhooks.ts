import { pemCertificates } from "../../support/pem.js";
import type { KubeObject, LabelSelector } from "../kube-objects.js";
import { builtIn } from "../kube-queries.js";
import { keepObject, type RawObject } from "../kube-redaction.js";
import { type PodPort, peerName, type Query } from "../query.js";
import type { WebhookAnswer } from "./requests.js";

export interface WebhookRule {
  apiGroups?: string[];
  apiVersions?: string[];
  operations?: string[];
  resources?: string[];
  scope?: string;
}

export interface WebhookSpec {
  name: string;
  /** Absent for one that is called by URL. */
  service?: { namespace: string; name: string; port: number; path: string };
  /** Of one that is called by URL. The path may be a secret. */
  origin?: string;
  /** The bundle's certificates, in PEM. */
  caBundle: string;
  failurePolicy: string;
  matchPolicy: string;
  rules: WebhookRule[];
  namespaceSelector: LabelSelector;
  objectSelector: LabelSelector;
  /** CEL expressions narrow what it is called for. */
  hasConditions: boolean;
}

export interface WebhookConfiguration extends KubeObject {
  webhooks: WebhookSpec[];
  /** cert-manager writes its caBundle. */
  isInjected: boolean;
}

interface RawWebhook extends Partial<WebhookSpec> {
  name: string;
  clientConfig: {
    url?: string;
    caBundle?: string;
    service?: { namespace: string; name: string; port?: number; path?: string };
  };
  matchConditions?: unknown[];
}

function keepWebhook({ name, clientConfig, matchConditions = [], ...more }: RawWebhook): WebhookSpec {
  const { service, url, caBundle = "" } = clientConfig;
  return {
    name,
    service: service && { port: 443, path: "/", ...service },
    origin: url && new URL(url).origin,
    caBundle: pemCertificates(Buffer.from(caBundle, "base64").toString()).join("\n"),
    failurePolicy: more.failurePolicy ?? "Fail",
    matchPolicy: more.matchPolicy ?? "Equivalent",
    rules: more.rules ?? [],
    namespaceSelector: more.namespaceSelector ?? {},
    objectSelector: more.objectSelector ?? {},
    hasConditions: matchConditions.length > 0,
  };
}

function keepConfiguration(raw: RawObject & { webhooks?: RawWebhook[] }): WebhookConfiguration {
  const isInjected = Object.keys(raw.metadata?.annotations ?? {}).some((key) =>
    key.startsWith("cert-manager.io/inject"),
  );
  return { ...keepObject(raw), webhooks: (raw.webhooks ?? []).map(keepWebhook), isInjected };
}

export const ADMISSION_GROUP = "admissionregistration.k8s.io";
export const VALIDATING = builtIn(ADMISSION_GROUP, "validatingwebhookconfigurations", keepConfiguration);
export const MUTATING = builtIn(ADMISSION_GROUP, "mutatingwebhookconfigurations", keepConfiguration);

/** The chain that a webhook's pod serves under this name, in PEM. */
export function servedChain(peer: PodPort, serverName: string): Query<string> {
  return {
    key: `webhook-tls ${peerName(peer)} ${serverName}`,
    what: `webhook ${peerName(peer)}`,
    request: { probe: "webhook", peer, serverName },
    keep: (answer) => (answer as WebhookAnswer).chain,
    decode: (kept) => kept as string,
  };
}

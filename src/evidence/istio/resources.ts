import { load } from "js-yaml";
import { pemCertificates } from "../../support/pem.js";
import type { KubeObject, LabelSelector, Labels, Pod } from "../kube-objects.js";
import { builtIn, get, list, PODS, type Resource } from "../kube-queries.js";
import { keepSpec, type RawObject } from "../kube-redaction.js";
import type { Query } from "../query.js";
import type { Redactor } from "../redactor.js";
import type {
  DestinationRule,
  Gateway,
  MeshConfig,
  PeerAuthentication,
  ServiceEntry,
  Sidecar,
  WorkloadEntry,
} from "./objects.js";
import {
  redactAuthorizationPolicy,
  redactEnvoyFilter,
  redactRequestAuthentication,
  redactVirtualService,
  reduceExtension,
} from "./redaction.js";

function resource<T extends KubeObject>(
  group: string,
  plural: string,
  redact?: (object: T, redactor: Redactor) => void,
): Resource<T> {
  return {
    group: `${group}.istio.io`,
    plural,
    // One version that every supported release serves, so that no list is asked for twice.
    versions: [{ security: "v1beta1", networking: "v1alpha3" }[group] ?? "v1alpha1", "v1"],
    keep(raw, redactor) {
      const object = keepSpec<T>(raw);
      const writes = raw.metadata?.managedFields?.filter(({ fieldsV1 }) => fieldsV1 && "f:spec" in fieldsV1);
      object.metadata.changedAt = writes
        ?.flatMap(({ time }) => (time ? [String(time)] : []))
        .sort()
        .at(-1);
      redact?.(object, redactor);
      return object;
    },
  };
}

export const VIRTUAL_SERVICES = resource("networking", "virtualservices", redactVirtualService);
export const DESTINATION_RULES = resource<DestinationRule>("networking", "destinationrules");
export const SIDECARS = resource<Sidecar>("networking", "sidecars");
export const GATEWAYS = resource<Gateway>("networking", "gateways");
export const SERVICE_ENTRIES = resource<ServiceEntry>("networking", "serviceentries");
export const WORKLOAD_ENTRIES = resource<WorkloadEntry>("networking", "workloadentries");
export const ENVOY_FILTERS = resource("networking", "envoyfilters", redactEnvoyFilter);
export const AUTHORIZATION_POLICIES = resource("security", "authorizationpolicies", redactAuthorizationPolicy);
export const PEER_AUTHENTICATIONS = resource<PeerAuthentication>("security", "peerauthentications");
export const REQUEST_AUTHENTICATIONS = resource("security", "requestauthentications", redactRequestAuthentication);
export const TELEMETRIES = resource("telemetry", "telemetries", reduceExtension);
export const WASM_PLUGINS = resource("extensions", "wasmplugins", reduceExtension);

/** Of every revision. */
export function istiodPods(namespace: string): Query<Pod[]> {
  return list(PODS, namespace, { labelSelector: "app=istiod" });
}

interface WrittenMeshConfig {
  rootNamespace?: string;
  outboundTrafficPolicy?: { mode?: string };
  enableAutoMtls?: boolean;
  discoverySelectors?: unknown[];
  configSources?: { address?: string }[];
  extensionProviders?: { name?: string }[];
  defaultServiceExportTo?: string[];
  defaultVirtualServiceExportTo?: string[];
  defaultDestinationRuleExportTo?: string[];
}

// The rest can hold a tracer's or an authorizer's credentials, so a parse error quotes none of the text either.
function parsed<T>(text: string, what: string): Partial<T> {
  try {
    return load(text, { json: true }) ?? {};
  } catch {
    throw new Error(`its ${what} is not YAML`);
  }
}

function keepMeshConfig(raw: RawObject): MeshConfig {
  const mesh = parsed<WrittenMeshConfig>((raw as { data?: Labels }).data?.mesh ?? "", "mesh config");
  return {
    rootNamespace: mesh.rootNamespace,
    outboundMode: mesh.outboundTrafficPolicy?.mode,
    enableAutoMtls: mesh.enableAutoMtls,
    hasDiscoverySelectors: Boolean(mesh.discoverySelectors?.length),
    hasConfigSources: mesh.configSources?.some(({ address }) => !address?.startsWith("k8s:")),
    authorizers: (mesh.extensionProviders ?? []).flatMap((provider) =>
      Object.keys(provider).some((key) => /^envoy_?ext_?authz/i.test(key)) ? [String(provider.name)] : [],
    ),
    defaultExports: {
      Service: mesh.defaultServiceExportTo,
      VirtualService: mesh.defaultVirtualServiceExportTo,
      DestinationRule: mesh.defaultDestinationRuleExportTo,
    },
  };
}

export function meshConfig(namespace: string, name: string): Query<MeshConfig | null> {
  return get(builtIn("", "configmaps", keepMeshConfig), namespace, name);
}

/** The roots that istiod publishes in every namespace, as PEM. */
export function publishedRoots(namespace: string): Query<string | null> {
  const keep = (raw: RawObject): string =>
    pemCertificates((raw as { data?: Labels }).data?.["root-cert.pem"] ?? "").join("\n");
  return get(builtIn("", "configmaps", keep), namespace, "istio-ca-root-cert");
}

/** Which of the pods that its webhooks are sent the injector leaves alone. */
export function injectorSettings(
  namespace: string,
  name: string,
): Query<{ isOptIn: boolean; never: LabelSelector[] } | null> {
  const keep = (raw: RawObject) => {
    // The templates that follow are most of the text, and may hold anything.
    const [head = ""] = ((raw as { data?: Labels }).data?.config ?? "").split(/^templates:/m);
    const config = parsed<{ policy?: string; neverInjectSelector?: LabelSelector[] }>(head, "config");
    return { isOptIn: config.policy === "disabled", never: config.neverInjectSelector ?? [] };
  };
  return get(builtIn("", "configmaps", keep), namespace, name);
}

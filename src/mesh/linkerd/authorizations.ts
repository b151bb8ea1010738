import { together } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { keyed } from "../../evidence/evidence.js";
import type { Reference } from "../../evidence/gateway-api.js";
import type { KubeObject } from "../../evidence/kube-objects.js";
import { list, type Resource } from "../../evidence/kube-queries.js";
import type {
  AuthorizationPolicy,
  MeshTlsAuthentication,
  ServerAuthorization,
} from "../../evidence/linkerd/objects.js";
import {
  AUTHORIZATION_POLICIES,
  MESH_TLS_AUTHENTICATIONS,
  NETWORK_AUTHENTICATIONS,
  SERVERS,
} from "../../evidence/linkerd/resources.js";
import { compareText, indexedBy } from "../../support/collections.js";
import { Unmodelled } from "../../support/errors.js";
import { allNamed, groupOf, named, namesOf, refOf } from "../kube/refs.js";
import type { Authorization } from "./inbound.js";
import { ALL_NETWORKS, type Install, identityOf } from "./install.js";
import { routesIn } from "./route-objects.js";

export interface DanglingReference {
  field: string;
  kind: string;
  namespace: string;
  name: string;
  /** The names of that kind that do exist there. */
  existing: readonly string[];
}

/** A policy with a dangling reference is dropped whole. */
export type Resolved =
  { authorization: Authorization; dangling?: undefined } | { authorization?: undefined; dangling: DanglingReference };

export const toNetworks = (cidrs: readonly string[]): { cidr: string }[] => cidrs.map((cidr) => ({ cidr }));

/** The policy controller compares the kinds in policies' references without regard to case. */
export function isKind({ kind = "" }: Reference, wanted: string): boolean {
  return kind.toLowerCase() === wanted.toLowerCase();
}

export function referencedIdentity(install: Install, ref: Reference, from: KubeObject): string {
  const { name, namespace } = ref;
  return isKind(ref, "Namespace")
    ? identityOf(install, name, "*")
    : identityOf(install, namespace ?? from.metadata.namespace, name);
}

function clientsOf(
  install: Install,
  authentication: MeshTlsAuthentication,
): Pick<Authorization, "clients" | "clientsSource"> {
  const { identities = [], identityRefs = [] } = authentication.spec;
  return {
    clients: [...identities, ...identityRefs.map((ref) => referencedIdentity(install, ref, authentication))],
    clientsSource: refOf(authentication, identities.length > 0 ? "spec.identities" : "spec.identityRefs"),
  };
}

export function resolvePolicy(install: Install, policy: AuthorizationPolicy, evidence: Evidence): Resolved {
  const authorization: Authorization = {
    name: policy.metadata.name,
    source: refOf(policy),
    networks: toNetworks(ALL_NETWORKS),
    clients: "anyone",
  };
  for (const [index, ref] of (policy.spec.requiredAuthenticationRefs ?? []).entries()) {
    const field = `spec.requiredAuthenticationRefs[${index}]`;
    const { kind = "", name, namespace = policy.metadata.namespace } = ref;
    const existing = <T extends KubeObject>(resource: Resource<T>): T[] => evidence.need(list(resource, namespace));
    const dangling = (objects: KubeObject[]): Resolved => ({
      dangling: { field: `${field}.name`, kind, namespace, name, existing: namesOf(objects) },
    });
    if (isKind(ref, "ServiceAccount")) {
      Object.assign(authorization, {
        clients: [referencedIdentity(install, ref, policy)],
        clientsSource: refOf(policy, field),
      });
    } else if (isKind(ref, "MeshTLSAuthentication")) {
      const found = named(existing(MESH_TLS_AUTHENTICATIONS), name);
      if (!found) return dangling(existing(MESH_TLS_AUTHENTICATIONS));
      Object.assign(authorization, clientsOf(install, found));
    } else if (isKind(ref, "NetworkAuthentication")) {
      const found = named(existing(NETWORK_AUTHENTICATIONS), name);
      if (!found) return dangling(existing(NETWORK_AUTHENTICATIONS));
      Object.assign(authorization, {
        networks: found.spec.networks ?? [],
        networksSource: refOf(found, "spec.networks"),
      });
    } else {
      throw new Unmodelled(
        `authentication ${kind}`,
        `AuthorizationPolicy ${policy.metadata.name} requires a kind that meshdx does not know`,
        "Check that policy by hand.",
      );
    }
  }
  return { authorization };
}

export function resolveLegacy(install: Install, object: ServerAuthorization): Authorization {
  const { networks = [], unauthenticated, meshTLS = {} } = object.spec.client;
  const accounts = (meshTLS.serviceAccounts ?? []).map((ref) => referencedIdentity(install, ref, object));
  return {
    name: object.metadata.name,
    source: refOf(object),
    networks: networks.length > 0 ? networks : toNetworks(install.clusterNetworks),
    clients: unauthenticated
      ? "anyone"
      : meshTLS.unauthenticatedTLS
        ? ["*"]
        : [...(meshTLS.identities ?? []), ...accounts],
    networksSource: refOf(object, "spec.client.networks"),
    clientsSource: refOf(object, "spec.client.meshTLS"),
  };
}

/** A Namespace target reaches every Server in it. A route is targeted only under its own API group. */
export function targets({ spec: { targetRef } }: AuthorizationPolicy, object: KubeObject): boolean {
  if (isKind(targetRef, "Namespace")) return object.kind === "Server";
  return (
    isKind(targetRef, object.kind) && targetRef.name === object.metadata.name && targetRef.group === groupOf(object)
  );
}

const targeting = indexedBy(({ spec: { targetRef } }: AuthorizationPolicy) => [
  isKind(targetRef, "Namespace") ? "" : targetRef.name,
]);

export function policiesOn(object: KubeObject, evidence: Evidence): AuthorizationPolicy[] {
  const policies = evidence.need(list(AUTHORIZATION_POLICIES, object.metadata.namespace));
  return [...targeting(policies, object.metadata.name), ...targeting(policies, "")]
    .filter((policy) => targets(policy, object))
    .sort((a, b) => compareText(a.metadata.name, b.metadata.name));
}

export const targetsIn = keyed(
  (namespace: string, evidence: Evidence): KubeObject[] =>
    together(
      () => evidence.need(list(SERVERS, namespace)),
      () => routesIn([namespace], evidence),
    ).flat(),
  (namespace) => namespace,
);

export function lacksTarget(policy: AuthorizationPolicy, evidence: Evidence): boolean {
  const { targetRef } = policy.spec;
  const namesakes = allNamed(targetsIn(policy.metadata.namespace, evidence), targetRef.name);
  return !isKind(targetRef, "Namespace") && !namesakes.some((each) => targets(policy, each));
}

/** The policies that may reach no Server: those whose target does not exist, and those on the whole namespace. */
export const loosePolicies = keyed(
  (namespace: string, evidence: Evidence) =>
    evidence
      .need(list(AUTHORIZATION_POLICIES, namespace))
      .filter((policy) => isKind(policy.spec.targetRef, "Namespace") || lacksTarget(policy, evidence)),
  (namespace) => namespace,
);

/** What a default inbound policy, or a Server's accessPolicy, admits. */
export function defaultAuthorizations(install: Install, policy: string): Authorization[] {
  if (policy === "deny") return [];
  const networks = toNetworks(policy.startsWith("cluster-") ? install.clusterNetworks : ALL_NETWORKS);
  return [{ name: policy, networks, clients: policy.endsWith("-authenticated") ? ["*"] : "anyone" }];
}

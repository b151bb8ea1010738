import { GATEWAY_GROUP } from "../../../evidence/gateway-api.js";
import { POLICY_GROUP } from "../../../evidence/linkerd/resources.js";
import { cidrContains } from "../../../support/ip.js";
import { refuseType } from "../conform.js";
import { eitherOf, rightName } from "../corrections.js";
import { checkNetwork, type Network } from "../networks.js";
import type { Place } from "../place.js";
import { TEXT } from "../shape.js";
import { checkApart, checkChoice, checkRange } from "../values.js";
import { DNS_IDENTITY } from "./shapes.js";

// What policy-validator checks. A value that its types cannot hold is refused too, and no model may read that object.

export const DEFAULT_POLICIES = [
  "deny",
  "audit",
  "all-authenticated",
  "all-unauthenticated",
  "cluster-authenticated",
  "cluster-unauthenticated",
];
const PROTOCOLS = ["unknown", "HTTP/1", "HTTP/2", "gRPC", "opaque", "TLS"];
const IDENTITY = new RegExp(`${DNS_IDENTITY}|^spiffe://[-a-z0-9._]+(/(?!\\.\\.?(/|$))[-\\w.]+)*$`);

/** By kind, the groups that have it. The core group is "core", or empty. */
const GROUPS: Record<string, string[]> = {
  Server: [POLICY_GROUP],
  HTTPRoute: [GATEWAY_GROUP, POLICY_GROUP],
  GRPCRoute: [GATEWAY_GROUP],
  MeshTLSAuthentication: [POLICY_GROUP],
  NetworkAuthentication: [POLICY_GROUP],
  Namespace: ["core"],
  ServiceAccount: ["core"],
};

/** Which of `kinds` a reference names, in any case. If none, that is a fault. */
function referredKind(reference: Place, ...kinds: string[]): string | undefined {
  const [written, group] = [reference.at("kind"), reference.at("group")];
  if (written.text === undefined) return undefined;
  const kind = kinds.find((each) => each.toLowerCase() === written.text?.toLowerCase());
  const groups = GROUPS[kind ?? ""] ?? [];
  if (!kind) written.mustBe(eitherOf(kinds), rightName(written.text, kinds));
  else if (groups.includes(group.text || "core")) return kind;
  else if (group.isFilled) group.mustBe(`${eitherOf(groups)} for ${kind}`, groups[0]);
  else group.refuse(`must be ${eitherOf(groups)} for ${kind}`, groups[0]);
  return undefined;
}

function hasTextLabels(selectors: readonly Place[]): boolean {
  const others = selectors.flatMap((each) => each.at("matchLabels").entries).filter(({ text }) => text === undefined);
  for (const label of others) refuseType(label, TEXT, "validator");
  return others.length === 0;
}

const holds = (outer: Network, inner: Network): boolean =>
  outer.prefix <= inner.prefix && cidrContains(`${outer.address}/${outer.prefix}`, inner.address);

function areNetworks(entries: readonly Place[]): boolean {
  const parsed = entries.flatMap((entry) => {
    const network = checkNetwork(entry.at("cidr"));
    const exceptions = entry.each("except.*").map((place) => {
      const except = checkNetwork(place);
      if (network && except && (holds(except, network) || !holds(network, except)))
        place.mustBe(`a smaller block inside ${entry.at("cidr").text}`);
      return except;
    });
    return [network, ...exceptions];
  });
  return !parsed.includes(undefined);
}

export function checkServer(root: Place): boolean {
  const spec = root.at("spec");
  checkRange(spec.at("port"), 1, 65535);
  checkChoice(spec.at("proxyProtocol"), PROTOCOLS);
  checkChoice(spec.at("accessPolicy"), DEFAULT_POLICIES);
  return hasTextLabels(spec.each("podSelector", "externalWorkloadSelector"));
}

export function checkAuthorizationPolicy(root: Place): undefined {
  const target = root.at("spec").at("targetRef");
  const namespace = root.at("metadata").at("namespace").text;
  const targetKind = referredKind(target, "Server", "HTTPRoute", "GRPCRoute", "Namespace");
  if (targetKind === "Namespace" && target.at("name").isSet && target.at("name").text !== namespace)
    target.at("name").mustBe(`the policy's own namespace, which is ${namespace}`);
  const first = new Map<string, Place>();
  for (const reference of root.each("spec.requiredAuthenticationRefs.*")) {
    const kind = referredKind(reference, "MeshTLSAuthentication", "ServiceAccount", "NetworkAuthentication");
    if (!kind) continue;
    const sort = kind === "NetworkAuthentication" ? "network" : "identity";
    if (first.has(sort))
      reference.refuse(
        `is a second ${sort} authentication, and a policy takes one: list the callers in one object, or write a policy for each`,
      );
    first.set(sort, reference);
  }
}

export function checkMeshTls(root: Place): boolean {
  for (const identity of root.each("spec.identities.*"))
    if (!IDENTITY.test(identity.text ?? ""))
      identity.mustBe(
        "a SPIFFE id, or a name such as web.shop.serviceaccount.identity.linkerd.cluster.local, with * only as its first label",
      );
  for (const reference of root.each("spec.identityRefs.*")) {
    if (referredKind(reference, "ServiceAccount", "Namespace") === "Namespace" && reference.at("namespace").isSet)
      reference.at("namespace").refuse("cannot be set for a Namespace");
    if (!reference.at("name").isSet) reference.at("name").refuse("is required");
  }
  return root.each("spec.identityRefs.*").every((reference) => reference.at("name").isSet);
}

export function checkNetworkList(root: Place): boolean {
  const networks = root.at("spec").at("networks");
  if (networks.isSet && !networks.isFilled) networks.refuse("must not be empty");
  return areNetworks(networks.each("*"));
}

export function checkServerAuthorization(root: Place): boolean {
  const client = root.at("spec").at("client");
  checkApart(client, "meshTLS", ["unauthenticated"]);
  checkApart(client.at("meshTLS"), "unauthenticatedTLS", ["identities", "serviceAccounts"]);
  return [areNetworks(client.each("networks.*")), hasTextLabels(root.each("spec.server.selector"))].every(Boolean);
}

export function checkRateLimit(root: Place): undefined {
  const spec = root.at("spec");
  referredKind(spec.at("targetRef"), "Server");
  const total = spec.at("total").at("requestsPerSecond");
  checkRange(total, 1, 2 ** 32 - 1);
  for (const limit of spec.each("identity.requestsPerSecond", "overrides.*.requestsPerSecond")) {
    checkRange(limit, 1, 2 ** 32 - 1);
    if (total.number && (limit.number ?? 0) > total.number)
      limit.mustBe(`no more than the total, which is ${total.number}`);
  }
  for (const client of spec.each("overrides.*.clientRefs.*")) referredKind(client, "ServiceAccount");
}

import { CRDS } from "../../../../schema/generated/crds.js";
import { GATEWAY_GROUP } from "../../../evidence/gateway-api.js";
import { POLICY_GROUP } from "../../../evidence/linkerd/resources.js";
import {
  ANY_OBJECT,
  array,
  BOOLEAN,
  choice,
  edited,
  INT_OR_STRING,
  INTEGER,
  LABEL_PATTERN,
  matching,
  object,
  type Shape,
  SUBDOMAIN_PATTERN,
  TEXT,
} from "../shape.js";

// The specs of Linkerd's kinds, as the CRDs of Linkerd 2.20 have them. No API module publishes those.

const QUANTITY = "^[-+]?(\\d+(\\.\\d*)?|\\.\\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?(\\d+(\\.\\d*)?|\\.\\d+))?$";
const NESTED = { all: array(ANY_OBJECT), any: array(ANY_OBJECT) };

const RESPONSE_CLASS = object(
  {
    condition: object({ ...NESTED, not: ANY_OBJECT, status: object({ min: INTEGER, max: INTEGER }) }),
    isFailure: BOOLEAN,
  },
  "condition",
);
const PROFILE_ROUTE = object(
  {
    name: TEXT,
    // The CRD wants a list under `not` and the validator a mapping, so profile.ts refuses both.
    condition: object({ ...NESTED, not: { type: "any" }, method: TEXT, pathRegex: TEXT }),
    isRetryable: BOOLEAN,
    timeout: TEXT,
    responseClasses: array(RESPONSE_CLASS),
  },
  "name",
  "condition",
);
export const PROFILE = object({
  routes: array(PROFILE_ROUTE),
  retryBudget: object(
    { retryRatio: { type: "number" }, minRetriesPerSecond: INTEGER, ttl: TEXT },
    "retryRatio",
    "minRetriesPerSecond",
    "ttl",
  ),
  dstOverrides: array(object({ authority: TEXT, weight: { ...INT_OR_STRING, pattern: QUANTITY } })),
  opaquePorts: array(TEXT),
});

const LABEL = matching(LABEL_PATTERN);
const LOCAL_REF = {
  group: matching(`^$|${SUBDOMAIN_PATTERN}`, 253),
  kind: matching("^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$", 63),
  name: { ...TEXT, min: 1, max: 253 },
};
const REF = { ...LOCAL_REF, namespace: { ...TEXT, max: 253 } };
const TARGET = object(LOCAL_REF, "kind", "name");
const NETWORKS = array(object({ cidr: TEXT, except: array(TEXT) }, "cidr"));
const SELECTOR = object({
  matchLabels: ANY_OBJECT,
  matchExpressions: array(
    object(
      { key: TEXT, operator: choice("In", "NotIn", "Exists", "DoesNotExist"), values: array(TEXT) },
      "key",
      "operator",
    ),
  ),
});

const SERVER_FIELDS = { podSelector: SELECTOR, port: INT_OR_STRING, proxyProtocol: { ...TEXT, default: "unknown" } };
const selecting = (more: Record<string, Shape>): Shape => ({
  ...object({ ...SERVER_FIELDS, externalWorkloadSelector: SELECTOR, ...more }, "port"),
  oneOf: ["podSelector", "externalWorkloadSelector"],
});
export const SERVERS = {
  v1beta3: selecting({ accessPolicy: { ...TEXT, default: "deny" } }),
  v1beta2: selecting({}),
  v1beta1: object(SERVER_FIELDS, "podSelector", "port"),
  v1alpha1: object(
    { ...SERVER_FIELDS, podSelector: { ...SELECTOR, oneOf: ["matchLabels", "matchExpressions"] } },
    "podSelector",
    "port",
  ),
};

export const AUTHORIZATION_POLICY = object(
  { targetRef: TARGET, requiredAuthenticationRefs: array(object(REF, "kind", "name")) },
  "targetRef",
  "requiredAuthenticationRefs",
);
export const MESH_TLS_AUTHENTICATION: Shape = {
  ...object({ identities: { ...array(TEXT), min: 1 }, identityRefs: { ...array(object(REF, "kind")), min: 1 } }),
  oneOf: ["identities", "identityRefs"],
};
export const NETWORK_AUTHENTICATION = object({ networks: NETWORKS }, "networks");
export const EGRESS_NETWORK = object({ networks: NETWORKS, trafficPolicy: choice("Allow", "Deny") }, "trafficPolicy");

export const DNS_IDENTITY = `^\\*(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$|${SUBDOMAIN_PATTERN}`;
export const SERVER_AUTHORIZATION = object(
  {
    server: { ...object({ name: LABEL, selector: SELECTOR }), oneOf: ["name", "selector"] },
    client: object({
      networks: NETWORKS,
      unauthenticated: BOOLEAN,
      meshTLS: object({
        unauthenticatedTLS: BOOLEAN,
        identities: array(matching(DNS_IDENTITY)),
        serviceAccounts: array(object({ name: LABEL, namespace: LABEL }, "name")),
      }),
    }),
  },
  "server",
  "client",
);

const LIMIT = object({ requestsPerSecond: INTEGER }, "requestsPerSecond");
const CLIENTS = array(object({ ...LOCAL_REF, namespace: matching(LABEL_PATTERN, 63) }, "kind", "name"));
export const RATE_LIMIT = object(
  {
    targetRef: TARGET,
    total: LIMIT,
    identity: LIMIT,
    overrides: array(object({ requestsPerSecond: INTEGER, clientRefs: CLIENTS }, "requestsPerSecond", "clientRefs")),
  },
  "targetRef",
);

/** Linkerd's own HTTPRoute is an early copy of the Gateway API's, so it is described by how it differs. */
export function routeShapes(): Record<string, Shape> {
  const removed = (): undefined => undefined;
  const edits: Record<string, (old: Shape) => Shape | undefined> = {
    "parentRefs.group": (old) => ({ ...old, default: POLICY_GROUP }),
    useDefaultGateways: removed,
    rules: (old) => ({ ...old, min: undefined }),
    "rules.name": removed,
    "rules.retry": removed,
    "rules.sessionPersistence": removed,
    "rules.matches.queryParams.name": (old) => ({ ...old, pattern: undefined }),
    "rules.filters": (old) => {
      const { requestHeaderModifier = TEXT, requestRedirect = TEXT } = old.items?.fields ?? {};
      const type = choice("RequestHeaderModifier", "RequestRedirect");
      return { ...old, items: object({ type, requestHeaderModifier, requestRedirect }, "type") };
    },
    "rules.timeouts": () => object({ request: TEXT, backendRequest: TEXT }),
  };
  let v1beta3 = CRDS[`${GATEWAY_GROUP}/HTTPRoute`]?.spec ?? ANY_OBJECT;
  for (const [path, change] of Object.entries(edits)) v1beta3 = edited(v1beta3, path, change);
  const v1beta2 = edited(v1beta3, "rules.timeouts", removed);
  const backends = ({ items }: Shape): Shape =>
    array(
      object({
        name: TEXT,
        port: INTEGER,
        namespace: { ...TEXT, default: "default" },
        filters: items?.fields?.filters ?? TEXT,
      }),
    );
  const v1beta1 = edited(edited(v1beta2, "rules.backendRefs", backends), "parentRefs.port", () => INTEGER);
  return { v1beta3, v1beta2, v1beta1, v1alpha1: v1beta1 };
}

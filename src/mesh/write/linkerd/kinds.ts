import { POLICY_GROUP } from "../../../evidence/linkerd/resources.js";
import { type Kind, rootShape, STATUS } from "../kind.js";
import type { Shape } from "../shape.js";
import * as policy from "./policy.js";
import { checkProfile } from "./profile.js";
import { checkLinkerdRoute } from "./routes.js";
import * as shapes from "./shapes.js";

function policyKind(kind: string, specs: Record<string, Shape>, check: Kind["check"], more = {}): Kind {
  const roots = Object.entries(specs).map(([version, spec]) => [version, rootShape({ spec, ...more }, "spec")]);
  return { group: POLICY_GROUP, kind, shapes: Object.fromEntries(roots), check };
}

export function linkerdKinds(): Kind[] {
  const withStatus = { status: STATUS };
  return [
    {
      group: "linkerd.io",
      kind: "ServiceProfile",
      shapes: {
        v1alpha2: rootShape({ spec: shapes.PROFILE }),
        v1alpha1: rootShape({ spec: { ...shapes.PROFILE, required: ["routes"] } }),
      },
      check: checkProfile,
    },
    policyKind("Server", shapes.SERVERS, policy.checkServer),
    policyKind("AuthorizationPolicy", { v1alpha1: shapes.AUTHORIZATION_POLICY }, policy.checkAuthorizationPolicy),
    policyKind(
      "ServerAuthorization",
      { v1beta1: shapes.SERVER_AUTHORIZATION, v1alpha1: shapes.SERVER_AUTHORIZATION },
      policy.checkServerAuthorization,
    ),
    policyKind("MeshTLSAuthentication", { v1alpha1: shapes.MESH_TLS_AUTHENTICATION }, policy.checkMeshTls),
    policyKind("NetworkAuthentication", { v1alpha1: shapes.NETWORK_AUTHENTICATION }, policy.checkNetworkList),
    policyKind("EgressNetwork", { v1alpha1: shapes.EGRESS_NETWORK }, policy.checkNetworkList, withStatus),
    policyKind("HTTPLocalRateLimitPolicy", { v1alpha1: shapes.RATE_LIMIT }, policy.checkRateLimit, withStatus),
    policyKind("HTTPRoute", shapes.routeShapes(), checkLinkerdRoute, withStatus),
  ];
}

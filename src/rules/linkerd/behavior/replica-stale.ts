import type { Evidence } from "../../../evidence/evidence.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import type { Call } from "../../../mesh/linkerd/call.js";
import {
  endpointDifferences,
  lasting,
  opensGet,
  outboundDifferences,
  podProfileDifferences,
  profileDifferences,
} from "../../../mesh/linkerd/drift.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { anyOf, defineRule, expand, type Subject } from "../../rule.js";
import { staleReplica } from "../stale-replica.js";
import { legs, onEachReplica, proxiedRoutings } from "../subjects.js";

interface Comparison extends Subject {
  call: Call;
  stream: "get" | "get-profile" | "outbound";
  /** "the endpoints of web:80". */
  what: string;
  differences(replica: Pod, evidence: Evidence): string[];
}

const APIS = { get: "Get", "get-profile": "GetProfile", outbound: "outbound policy" };

const ofLegs = expand(legs, (leg, evidence): Comparison[] => {
  const { scope, call, label } = leg;
  if (opensGet(leg, evidence))
    return [
      { scope, call, stream: "get", what: `endpoints for ${label}`, differences: endpointDifferences.bind(null, leg) },
    ];
  const dialsPod = call.caller.proxied && leg.routing.mode === "direct";
  return dialsPod
    ? [
        {
          scope,
          call,
          stream: "get-profile",
          what: `pods for ${label}`,
          differences: podProfileDifferences.bind(null, leg),
        },
      ]
    : [];
});

const ofRoutings = expand(proxiedRoutings, ({ scope, call }): Comparison[] => [
  {
    scope,
    call,
    stream: "get-profile",
    what: `a profile for ${call.label}`,
    differences: profileDifferences.bind(null, call),
  },
  {
    scope,
    call,
    stream: "outbound",
    what: `routes for ${call.label}`,
    differences: outboundDifferences.bind(null, call),
  },
]);

export const replicaStale = defineRule({
  id: "linkerd/replica-stale",
  axis: "behavior",
  stage: "control-plane",
  views: ["declared", "served"],
  explains: ["linkerd/endpoints-unreachable", "linkerd/calls-shed"],
  isOfTransit: true,
  page: {
    title: "A replica serves endpoints, a profile or routes that differ from Kubernetes",
    cause:
      "Each destination replica has its own cache, and each proxy listens to one replica. A replica that is cut off from the API server stays Ready and serves what it last saw. Every replica is asked as the caller, and only a difference that outlasts a second sample counts.",
    fix: "Delete that pod. Its proxies reconnect to another replica.",
  },
  subjects: onEachReplica(anyOf(ofLegs, ofRoutings), ({ call }) => call.install),
  check({ of: { stream, what, differences }, replica }, evidence) {
    const found = lasting((sample) => differences(replica, sample), evidence);
    if (found.length === 0) return [];
    return [
      {
        ...staleReplica(replica, APIS[stream], stream === "outbound" ? "policy" : "destination", found, evidence),
        stream,
        effect: "fails",
        seenAs: stream === "get" ? SEEN_AS.hangs : undefined,
        message: `Replica ${replica.metadata.name} serves ${what} that ${stream === "get-profile" ? "differs" : "differ"} from Kubernetes, so the callers that listen to it ${stream === "get" ? "send calls to the wrong addresses" : "run on old config"}.`,
      },
    ];
  },
});

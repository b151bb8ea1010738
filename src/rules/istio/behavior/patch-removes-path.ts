import type { Resource } from "../../../evidence/envoy/resources.js";
import { hostOf } from "../../../mesh/istio/call.js";
import { type Hop, proxyName } from "../../../mesh/istio/hops.js";
import { holdsHost, isBlackHoled, isPassedThrough } from "../../../mesh/istio/hosts.js";
import { patchesAt } from "../../../mesh/istio/patches/behind.js";
import { patchRef } from "../../../mesh/istio/patches/patch.js";
import { reachOf } from "../../../mesh/istio/patches/reach.js";
import { type Draft, defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { HIDDEN_HOST_SYMPTOMS } from "../routing-subjects.js";
import { hops } from "../subjects.js";

interface Lack {
  applyTo: string;
  noun: string;
  /** What istiod made before the patches ran, as far as their matches read it. */
  original: Resource;
}

function lacksOf(hop: Hop): Lack[] {
  const { trace, call, role } = hop;
  const clusters = trace.legs.flatMap(({ name, ending }): Lack[] =>
    ending?.why === "no-cluster"
      ? [{ applyTo: "CLUSTER", noun: `cluster ${name}`, original: { type: "cds", name, body: { name } } }]
      : [],
  );
  const table = trace.table?.resource;
  if (role !== "outbound" || table?.type !== "rds") return clusters;
  const [host, { port }] = [hostOf(call), call.target];
  const virtualHost = { name: `${host}:${port}`, routes: [{ name: "default", route: {} }] };
  const original = { ...table, body: { ...table.body, virtual_hosts: [virtualHost] } };
  if (trace.host?.value.name === virtualHost.name)
    return trace.host.value.routes
      ? clusters
      : [{ applyTo: "HTTP_ROUTE", noun: `the route of ${virtualHost.name}`, original }];
  const isLost = (isPassedThrough(hop) || isBlackHoled(hop)) && holdsHost(hop, { host, port });
  return isLost ? [{ applyTo: "VIRTUAL_HOST", noun: `virtual host ${virtualHost.name}`, original }] : clusters;
}

export const patchRemovesPath = defineRule({
  id: "istio/patch-removes-path",
  axis: "behavior",
  stage: "route",
  views: ["declared", "held"],
  explains: [...HIDDEN_HOST_SYMPTOMS, "istio/no-route"],
  page: {
    title: "An EnvoyFilter removes the cluster, virtual host or route that the call needs",
    cause:
      "Envoy accepts the result. Without its cluster a call gets 503 NC, and without its route 404 NR. Without its virtual host it is passed through in plaintext, or refused under REGISTRY_ONLY.",
    fix: "Narrow the patch's match, or delete the patch.",
  },
  subjects: hops,
  check(hop, evidence) {
    return lacksOf(hop).flatMap(({ applyTo, noun, original }): Draft[] => {
      const patch = patchesAt(hop, evidence).find(
        (each) =>
          each.operation === "REMOVE" && each.applyTo === applyTo && reachOf(each, [original]).matched.length > 0,
      );
      if (!patch) return [];
      const isLetThrough = applyTo === "VIRTUAL_HOST" && isPassedThrough(hop);
      const outcome = isLetThrough ? "is passed through, with no route and no mTLS" : "fails there";
      return [
        {
          culprit: patchRef(patch),
          effect: isLetThrough ? "inert" : "fails",
          stream: original.type === "cds" ? "cds" : "rds",
          message: `EnvoyFilter ${patch.filter.metadata.name} removes ${noun} from ${proxyName(hop)}, so the call ${outcome}.`,
          evidence: [fromProxies(hop.pods, `lacks ${noun}`)],
          help: "Narrow the patch's match, or delete the patch.",
        },
      ];
    });
  },
});

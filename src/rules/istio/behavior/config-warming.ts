import { type Resource, XDS } from "../../../evidence/envoy/resources.js";
import { configOf } from "../../../mesh/envoy/config.js";
import { dumpOf, type Hop, REDIRECTED_TO } from "../../../mesh/istio/hops.js";
import { isGateway, PROXY_CONTAINER } from "../../../mesh/istio/proxy.js";
import { eachProxy, isStarting } from "../../../mesh/istio/sync/connection.js";
import { askerOf, awaitedBy, lastingWarming } from "../../../mesh/istio/sync/warming.js";
import { isReady, somePods } from "../../../mesh/kube/pods.js";
import { shortName } from "../../../mesh/kube/refs.js";
import { groupBy, unique } from "../../../support/collections.js";
import { capitalize, listOf } from "../../../support/text.js";
import { type Draft, defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { ends } from "../subjects.js";
import { hopsOf, scopesOf, WITNESSES } from "../sync-subjects.js";

function isOnPath(resource: Resource, { role, trace }: Hop): boolean {
  if (resource.type !== "lds") return trace.legs.some(({ name }) => name === resource.name);
  const { address = "", port_value: port } = resource.body.address?.socket_address ?? {};
  const wouldTake = port === trace.arrival.port && ["0.0.0.0", "::", trace.arrival.ip].includes(address);
  return [trace.listener?.name, REDIRECTED_TO[role]].includes(resource.name) || (role !== "inbound" && wouldTake);
}

export const configWarming = defineRule({
  id: "istio/config-warming",
  axis: "behavior",
  stage: "caller",
  views: ["held"],
  explains: [...WITNESSES, "istio/proxy-stale", "istio/proxy-unconfigured", "istio/service-empty"],
  isOfTransit: true,
  page: {
    title: "A listener or cluster waits for something that does not come",
    cause:
      "Envoy accepts a listener or cluster, and uses it only once its route table, filter config, endpoints or secret has arrived. Istio makes it wait for ever. Meanwhile the old version stays in effect, istiod shows the proxy as synced, and a new pod does not become ready. Only what is on the call's way, or keeps a pod unready, is reported.",
    fix: "Supply what it waits for, or remove the reference. A filter with `config_discovery` needs an EXTENSION_CONFIG patch of the same name.",
  },
  subjects: ends,
  check(end, evidence) {
    const { owner, install, podCount } = end;
    const waits = eachProxy(end, evidence, (pod) => {
      if (isStarting(pod, evidence)) return [];
      const hops = hopsOf(end, [pod], evidence);
      const matters = (each: Resource): boolean =>
        !end.call || !isReady(pod) || hops.some((hop) => isOnPath(each, hop));
      return lastingWarming(pod, matters, evidence).flatMap((resource) => {
        const awaited = awaitedBy(resource, dumpOf(pod, evidence));
        // A listener's certificate on a gateway has a rule of its own.
        const isForGateway = isGateway(pod) && resource.type === "lds" && awaited.some(({ type }) => type === "sds");
        return isForGateway
          ? []
          : [{ pod, resource, awaited: awaited.find(({ type }) => type === "sds") ?? awaited[0] }];
      });
    }).flat();
    const groups = groupBy(waits, ({ resource, awaited }) => awaited?.name ?? resource.type);
    return [...groups.values()].map((group): Draft => {
      const [{ pod, resource, awaited }] = group;
      const pods = unique(group.map((each) => each.pod));
      const asker = awaited && askerOf(awaited, resource, { pod, install }, evidence);
      const what = awaited ? `${XDS[awaited.type].noun} ${awaited.name}` : "something that has not come";
      const isServing = pods.some(isReady);
      const hasOld = configOf(dumpOf(pod, evidence)).find(resource.type, resource.name) !== undefined;
      const outcome = !isServing
        ? "the pod does not become ready"
        : hasOld
          ? "its old version stays in effect"
          : "it is not in effect";
      const names = unique(group.map((each) => each.resource.name));
      return {
        culprit: asker ?? owner,
        effect: isServing ? "inert" : end.pods.some(isReady) ? "later" : "fails",
        scopes: scopesOf(end, pods, evidence),
        stream: resource.type === "lds" ? "lds" : "cds",
        message: `${capitalize(XDS[resource.type].noun)} ${resource.name} in ${somePods(pods, podCount)} of ${shortName(owner)} waits for ${what}, so ${outcome}.`,
        evidence: [fromProxies(pods, `still warming in a second sample: ${listOf(names)}`)],
        help: asker
          ? "Supply what it waits for, or remove the reference. Until then a new pod may not become ready."
          : "Its log says whether that was rejected, or never sent.",
        kubectl: asker ? undefined : ["logs", pod.metadata.name, "-c", PROXY_CONTAINER, "--tail=200"],
      };
    });
  },
});

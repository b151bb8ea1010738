import type { Evidence } from "../../../evidence/evidence.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import type { Question } from "../../../evidence/question.js";
import { configOf } from "../../../mesh/envoy/config.js";
import type { End } from "../../../mesh/istio/ends.js";
import { dumpOf, proxyName, traceAs } from "../../../mesh/istio/hops.js";
import { isGateway, PROXY_CONTAINER } from "../../../mesh/istio/proxy.js";
import { eachProxy, isStarting } from "../../../mesh/istio/sync/connection.js";
import { installFor } from "../../../mesh/istio/sync/path-drift.js";
import { askerOf } from "../../../mesh/istio/sync/warming.js";
import { isReady, somePods } from "../../../mesh/kube/pods.js";
import { shortName } from "../../../mesh/kube/refs.js";
import { isRecord } from "../../../support/collections.js";
import { capitalize } from "../../../support/text.js";
import { anyOf, type Draft, defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { type EndedHop, ends, hopsEnding } from "../subjects.js";
import { answers, ownerOf, seenFrom } from "../wording.js";

const readLog = ({ metadata }: Pod): Pick<Draft, "help" | "kubectl"> => ({
  help: "Its log says whether the config was rejected, or never sent.",
  kubectl: ["logs", metadata.name, "-c", PROXY_CONTAINER, "--tail=200"],
});

function atHop(hop: EndedHop, evidence: Evidence): Draft[] {
  const { role, pod, pods, call, trace, ending } = hop;
  if (role === "gateway" && ending.why === "no-listener") return [];
  const again = traceAs(role, trace.arrival, { config: configOf(dumpOf(pod, evidence.later())) });
  if (again.ending?.why !== ending.why) return [];
  const name = ending.why === "filter-missing" && isRecord(ending.place?.value) ? ending.place.value.name : undefined;
  const proxy = { pod, install: installFor(pod, call) };
  const asker = typeof name === "string" ? askerOf({ type: "ecds", name }, undefined, proxy, evidence) : undefined;
  const lack = ending.why === "no-listener" ? "it has been given no listener for captured traffic" : ending.detail;
  return [
    {
      culprit: asker ?? ownerOf(hop, evidence),
      effect: "fails",
      seenAs: seenFrom(hop, ending),
      stream: ending.why === "table-missing" ? "rds" : "lds",
      message: `${capitalize(proxyName(hop))} ${answers(call, ending)}, because ${lack}.`,
      evidence: [fromProxies(pods, "lacks it in two samples")],
      ...(asker ? { help: "Supply a filter config of that name, or remove the filter." } : readLog(pod)),
    },
  ];
}

/** No call reaches a pod that is not ready, so it is on no hop. */
function atEnd(end: End, evidence: Evidence): Draft[] {
  const isBare = (pod: Pod, sample: Evidence): boolean =>
    !dumpOf(pod, sample).resources.some(({ type, isStatic }) => type === "lds" && !isStatic);
  const pods = eachProxy(end, evidence, (pod) =>
    !isReady(pod) &&
    !isGateway(pod) &&
    !isStarting(pod, evidence) &&
    isBare(pod, evidence) &&
    isBare(pod, evidence.later())
      ? pod
      : undefined,
  );
  const [pod] = pods;
  const isServing = end.pods.some(isReady);
  // Where it is the caller's only kind of pod, the hop has said so.
  if (!pod || (end.call && end.side === "caller" && !isServing)) return [];
  return [
    {
      culprit: end.owner,
      effect: isServing ? "later" : "fails",
      stream: "lds",
      message: `The proxy in ${somePods(pods, end.podCount)} of ${shortName(end.owner)} has no listeners, so the pod does not become ready.`,
      evidence: [fromProxies(pods, "holds no listener from istiod, in two samples")],
      ...readLog(pod),
    },
  ];
}

export const proxyUnconfigured = defineRule({
  id: "istio/proxy-unconfigured",
  axis: "behavior",
  stage: "caller",
  views: ["held"],
  explains: ["istio/service-empty", "istio/cluster-empty"],
  page: {
    title: "A proxy lacks config that it cannot work without",
    cause:
      "A sidecar has no listeners, or a listener's route table or filter config never arrived. Envoy then refuses the connection, or answers 404 or 500. A pod that is under 30s old and not ready is taken to be starting. Where a rejection, a lost stream or warming is behind it, this nests under that finding.",
    fix: "Read the proxy's log. A filter with `config_discovery` needs an EXTENSION_CONFIG patch of the same name.",
  },
  subjects: anyOf<EndedHop | End, Question>(hopsEnding("no-listener", "table-missing", "filter-missing"), ends),
  check: (subject, evidence) => ("ending" in subject ? atHop(subject, evidence) : atEnd(subject, evidence)),
});

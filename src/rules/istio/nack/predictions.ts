import { mapTogether, optional } from "../../../evidence/attempt.js";
import { configDump } from "../../../evidence/envoy/admin.js";
import { formatPath } from "../../../evidence/envoy/messages.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { DestinationRule, EnvoyFilter, ServiceEntry, VirtualService } from "../../../evidence/istio/objects.js";
import { SERVICE_ENTRIES } from "../../../evidence/istio/resources.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { ALL_NAMESPACES } from "../../../evidence/kube-queries.js";
import { installOf, rootNamespaceOf } from "../../../mesh/istio/control-plane.js";
import { isOfRevision, namespaceOf } from "../../../mesh/istio/declared.js";
import { GENERATED_FOR } from "../../../mesh/istio/gateways.js";
import { membersWith } from "../../../mesh/istio/inventory/members.js";
import { isForNode, patchesIn, valueRef } from "../../../mesh/istio/patches/patch.js";
import { leavesOf } from "../../../mesh/istio/patches/paths.js";
import { adminOf, isAmbient, isGateway, isProxyRunning } from "../../../mesh/istio/proxy.js";
import { type ObjectRef, refOf, shortName } from "../../../mesh/kube/refs.js";
import { uniqueBy } from "../../../support/collections.js";
import type { Flaw } from "../../envoy/lint.js";
import type { Draft, EvidenceLine, Runner, Shelf } from "../../rule.js";
import { fromKubernetes, fromProxies } from "../../wording.js";
import { allOf, type Judged, judged, judgedFilters, judgedRoutes, judgedRules, judging } from "../object-subjects.js";
import { flawsAround, flawsInValue, flawsOnceApplied, type PatchFlaw } from "./patch-flaws.js";

// Rejections that are yet to come: of objects that are about to be applied, and that istiod's validator admits.

function predicted(culprit: ObjectRef, { rule, draft }: Flaw, seen: EvidenceLine, help = draft.help): Draft {
  const { message, stream, rejection } = draft;
  return {
    culprit,
    stream,
    rejection,
    effect: "rejected",
    message: `With ${shortName(culprit)} applied, ${message.replace(/^Envoy rejects this/, "Envoy rejects the")}`,
    evidence: [seen, { source: "prediction", detail: `no proxy has been sent it yet; see ${rule.id}` }],
    help,
  };
}

const FROM_VALUE = fromKubernetes("istiod's validator does not apply Envoy's own checks");

/** One proxy of each role stands for those that the filter selects. */
function samplesFor({ object, vantage }: Judged<EnvoyFilter>, evidence: Evidence): Pod[] {
  const { workloadSelector, targetRefs = [] } = object.spec;
  const labels = targetRefs[0] ? { [GENERATED_FOR]: targetRefs[0].name ?? "" } : (workloadSelector?.labels ?? {});
  const isRoot = targetRefs.length === 0 && namespaceOf(object) === rootNamespaceOf(vantage.install, evidence);
  const members = optional(() => membersWith(labels, isRoot ? ALL_NAMESPACES : namespaceOf(object), evidence)) ?? [];
  const pods = members.flatMap(({ pod }) =>
    pod && isProxyRunning(pod) && !isAmbient(pod) && isOfRevision(object, installOf(pod)) ? [pod] : [],
  );
  return uniqueBy(pods, (pod) => String(isGateway(pod)));
}

function ofFilter(subject: Judged<EnvoyFilter>, evidence: Evidence): Draft[] {
  const { object } = subject;
  const draftOf = ({ patch, from, flaw }: PatchFlaw, seen: EvidenceLine): Draft =>
    predicted(valueRef(patch, from), flaw, seen);
  const onProxies = mapTogether(samplesFor(subject, evidence), (pod) => {
    const dump = evidence.maybe(configDump(adminOf(pod)));
    const patches = patchesIn(object, pod).filter((patch) => isForNode(patch, pod, dump));
    const seen = fromProxies([pod], "its config has this fault once the patch is laid over it");
    return dump ? flawsOnceApplied(patches, dump.resources).map((each) => draftOf(each, seen)) : [];
  });
  // One for certain versions of the proxy may be right for an Envoy that the linter does not model.
  const inValues = patchesIn(object)
    .filter(({ match }) => !match.proxy?.proxyVersion)
    .flatMap(flawsInValue);
  return uniqueBy(
    [...inValues.map((each) => draftOf(each, FROM_VALUE)), ...onProxies.flat()],
    ({ culprit }) => culprit.field ?? "",
  );
}

function ofRoute({ object }: Judged<VirtualService>): Draft[] {
  const edits = (object.spec.http ?? []).flatMap(({ headers, route = [] }, index) => [
    ...leavesOf(headers, false, ["spec", "http", index, "headers"]),
    ...route.flatMap((leg, at) => leavesOf(leg.headers, false, ["spec", "http", index, "route", at, "headers"])),
  ]);
  return edits.flatMap(({ path, value }) => {
    if (typeof value !== "string" || !value.includes("%") || typeof path.at(-1) === "number") return [];
    const [flaw] = flawsAround({ header: { key: "x", value } }, "rds", ["request_headers_to_add", 0]);
    return flaw ? [predicted(refOf(object, formatPath(path)), flaw, FROM_VALUE)] : [];
  });
}

function ofRule({ object }: Judged<DestinationRule>): Draft[] {
  return leavesOf(object.spec, false, ["spec"]).flatMap(({ path, value }) => {
    if (path.at(-1) !== "minimumRingSize") return [];
    const flaws = flawsAround(String(value), "cds", ["ring_hash_lb_config", "minimum_ring_size"]);
    const flaw = flaws.find((each) => each.path.at(-1) === "minimum_ring_size");
    return flaw ? [predicted(refOf(object, formatPath(path)), flaw, FROM_VALUE, "Lower minimumRingSize.")] : [];
  });
}

/** Without an address of its own, a TLS host is told from the others by its SNI. */
function ofEntry({ object }: Judged<ServiceEntry>): Draft[] {
  const { hosts = [], addresses = [], ports = [] } = object.spec;
  if (addresses.length > 0 || !ports.some(({ protocol = "" }) => /^(tls|https)$/i.test(protocol))) return [];
  return hosts.flatMap((host, index) => {
    const flaws = /^\*[^.]/.test(host)
      ? flawsAround(host, "lds", ["filter_chains", 0, "filter_chain_match", "server_names", 0])
      : [];
    const flaw = flaws.find(({ path }) => path.includes("server_names"));
    return flaw
      ? [
          predicted(
            refOf(object, `spec.hosts[${index}]`),
            flaw,
            FROM_VALUE,
            "Write *.DOMAIN, or list the hosts one by one.",
          ),
        ]
      : [];
  });
}

const all = allOf(
  judging(judgedFilters, ofFilter),
  judging(judgedRoutes, ofRoute),
  judging(judgedRules, ofRule),
  judging(judged(SERVICE_ENTRIES), ofEntry),
);

/** What is in the cluster has been sent already, and the proxies themselves say what they made of it. */
export const predictions: Runner<Shelf> = (shelf, evidence) => (shelf.isProposed ? all(shelf, evidence) : []);

import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { Question } from "../../evidence/question.js";
import { isWholeNamespace } from "../../evidence/question.js";
import type { Install } from "../../mesh/istio/control-plane.js";
import type { End } from "../../mesh/istio/ends.js";
import type { Hop } from "../../mesh/istio/hops.js";
import { journeyOf } from "../../mesh/istio/journey.js";
import { revisionOf } from "../../mesh/istio/proxy.js";
import { livePods } from "../../mesh/kube/pods.js";
import { groupBy, unique } from "../../support/collections.js";
import type { Subjects } from "../rule.js";
import { anyOf, expand } from "../rule.js";
import { ends, plans } from "./subjects.js";

// What the rules about istiod and its streams look at, and the findings that old config can be behind.

/** They say what a proxy holds, and blame no object for it. */
export const WITNESSES = [
  "istio/no-route",
  "istio/gateway-refuses",
  "istio/black-hole",
  "istio/cluster-missing",
  "istio/cluster-empty",
  "istio/endpoints-unreachable",
  "istio/endpoints-ejected",
  "istio/policy-stale",
  "istio/handshake-failed",
];

/** What follows when a proxy gets no updates. */
export const WITHOUT_UPDATES = [
  ...WITNESSES,
  "istio/proxy-stale",
  "istio/endpoints-stale",
  "istio/config-warming",
  "istio/proxy-unconfigured",
];

/** One revision of istiod, and the ends that use it. */
export interface ControlPlane {
  scope: "";
  install: Install;
  ends: End[];
}

const usedPlanes: Subjects<ControlPlane> = {
  find(question: Question, evidence) {
    const found = ends.find(question, evidence).flatMap((end) => (end.ok ? [end.value] : []));
    const groups = groupBy(found, ({ install }) => `${install.namespace} ${install.revision}`);
    return [...groups.values()].map((group) => ({
      ok: true,
      value: { scope: "", install: group[0].install, ends: group },
    }));
  },
};

/** A sweep of istiod's own namespace covers every revision there, used or not. */
const sweptPlanes = expand(plans, ({ install, swept }, evidence): ControlPlane[] => {
  if (!swept || !isWholeNamespace(swept.part)) return [];
  const { namespace } = swept.part;
  const own = livePods(namespace, evidence).filter(({ metadata }) => metadata.labels.app === "istiod");
  const installs = unique(own.map(revisionOf)).map((revision) => ({ ...install, namespace, revision }));
  return (installs.length > 0 ? installs : [install]).map((each) => ({ scope: "", install: each, ends: [] }));
});

export const controlPlanes = anyOf(usedPlanes, sweptPlanes);

/** The hops of an end's call that pass through any of these pods. */
export function hopsOf({ call }: End, pods: readonly Pod[], evidence: Evidence): Hop[] {
  const hops = call ? journeyOf(call, evidence).hops : [];
  return hops.flatMap((hop) => (hop.ok && hop.value.pods.some((pod) => pods.includes(pod)) ? [hop.value] : []));
}

/** A fault of some proxies explains what happens in them or, for pods that no call reaches, why none does. */
export function scopesOf(end: End, pods: readonly Pod[], evidence: Evidence): string[] {
  const hops = hopsOf(end, pods, evidence);
  return hops.length > 0 ? hops.map(({ scope }) => scope) : [end.scope];
}

import { attempt, type Obstacle } from "../../evidence/attempt.js";
import { configDump } from "../../evidence/envoy/admin.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { WorkloadName } from "../../evidence/question.js";
import { dumpOf } from "../../mesh/envoy/sync.js";
import { adminOf, hasProxy, isAmbient } from "../../mesh/istio/proxy.js";
import { fullName } from "../../mesh/kube/refs.js";
import { findWorkload, topOwner } from "../../mesh/kube/workloads.js";
import { installOf } from "../../mesh/linkerd/install.js";
import { isMeshed } from "../../mesh/linkerd/proxy.js";
import { Unmodelled } from "../../support/errors.js";
import type { Content } from "../content/content.js";
import { envoyContent } from "../content/envoy.js";
import { inboundContent } from "../content/linkerd.js";
import { liveAnswers } from "../content/linkerd-live.js";
import { envoyHolder, standingFor } from "../content/live.js";
import type { Side } from "./side.js";

export type LiveProxy = { name: string } & ({ workload: WorkloadName; meshNamespace?: string } | { admin: string });

function holdersOf(proxy: LiveProxy, evidence: Evidence): Content["holders"] {
  if ("admin" in proxy) {
    const dump = dumpOf({ name: proxy.admin, isFile: false }, evidence);
    return { [envoyHolder(proxy.admin)]: envoyContent(dump, { bodies: "compared" }) };
  }
  const { pods } = findWorkload(proxy.workload, evidence);
  const proxied = pods.filter((each) => (hasProxy(each) && !isAmbient(each)) || isMeshed(each));
  const pod = standingFor(proxied) ?? proxied[0];
  if (!pod) {
    const why = pods.length > 0 ? "it has no sidecar or gateway proxy" : "it has no pod";
    throw new Unmodelled(proxy.name, why, "Name a workload that runs in the mesh.");
  }
  const holder = fullName(topOwner(pod, evidence));
  if (hasProxy(pod)) return { [holder]: envoyContent(evidence.need(configDump(adminOf(pod))), { bodies: "compared" }) };
  const install = installOf([pod], proxy.meshNamespace, evidence);
  const answers = liveAnswers(install, evidence);
  return { [holder]: inboundContent(pod, { install, answers, evidence, keepsBodies: true }) };
}

export const liveSide = derived((proxy: LiveProxy, evidence): Side | { name: string; obstacle: Obstacle } => {
  const { name } = proxy;
  const holders = attempt(() => holdersOf(proxy, evidence));
  if (!holders.ok) return { name, obstacle: holders.obstacle };
  return { type: "live", name, at: new Date(evidence.now).toISOString(), content: { holders: holders.value } };
});

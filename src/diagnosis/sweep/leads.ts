import { optional } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { type Question, WORKLOAD_KINDS } from "../../evidence/question.js";
import type { Call as IstioCall } from "../../mesh/istio/call.js";
import * as istio from "../../mesh/istio/plan.js";
import { proxyId } from "../../mesh/istio/proxy.js";
import { fullName } from "../../mesh/kube/refs.js";
import type { ServiceName } from "../../mesh/kube/services.js";
import { type CallingWorkload, callerScope, workloadLabel } from "../../mesh/kube/workloads.js";
import type { Call as LinkerdCall } from "../../mesh/linkerd/call.js";
import * as linkerd from "../../mesh/linkerd/plan.js";
import { describeTarget } from "../describe.js";
import { draftsOf, type Run } from "../examination.js";
import type { Lead } from "../findings.js";

// Where in a sweep a finding was met, as the question that `diagnose` would take about it.

/** `diagnose` takes no Rollout or CronJob, so one of its pods stands for it. */
function nameOf({ ref, pods }: CallingWorkload): string {
  const isTaken = WORKLOAD_KINDS.some((kind) => kind === ref.kind);
  const { kind, name } = isTaken ? ref : { kind: "Pod", name: pods[0]?.metadata.name ?? "" };
  // The last dot would otherwise be read as the start of a namespace.
  return workloadLabel({ kind, name: name.includes(".") ? `${name}.${ref.namespace}` : name });
}

export function serviceLead({ namespace, name }: ServiceName, port?: number): Lead {
  return {
    args: [`svc/${name}${port ? `:${port}` : ""}`, "-n", namespace],
    service: fullName({ kind: "Service", namespace, name }),
  };
}

function callLead(call: LinkerdCall | IstioCall): Lead | undefined {
  const { destination, caller, origin } = call;
  if ("entersAtCaller" in call && call.entersAtCaller)
    return { args: [describeTarget(call.target).replace(/^GET /, ""), "-n", call.namespaces[0] ?? ""] };
  if (!("service" in destination)) return undefined;
  const { metadata } = destination.service;
  const port = "port" in call ? call.port : call.target.port;
  const lead = serviceLead(metadata, port);
  if (origin === "survey" || !caller.ref) return lead;
  const name = metadata.namespace === caller.namespace ? metadata.name : `${metadata.name}.${metadata.namespace}`;
  return {
    ...lead,
    args: [`svc/${name}:${port}`, "--from", nameOf({ ...caller, ref: caller.ref }), "-n", caller.namespace],
  };
}

export function leadsOf(question: Question, evidence: Evidence): (run: Run) => Lead | undefined {
  const plan = optional(() => (question.mesh === "istio" ? istio : linkerd).planOf(question, evidence));
  const calls = (plan?.calls ?? []).flatMap((call): (LinkerdCall | IstioCall)[] =>
    call.ok ? [call.value].flat() : [],
  );
  return (run) => {
    const { scope = "" } = run.outcome;
    const call = calls.find((each) => scope.startsWith(each.scope));
    const workload = plan?.swept?.workloads.find(({ ref }) => scope === "" || scope.startsWith(callerScope(ref)));
    // The proxy that rejects may be one that this workload only calls.
    const rejecting = draftsOf(run)[0]?.rejection?.proxies ?? [];
    const isOwn = workload?.pods.some((pod) => rejecting.includes(proxyId(pod)));
    if (!call && rejecting[0] && !isOwn) return { args: [`pod/${rejecting[0]}`] };
    return (call && callLead(call)) ?? (workload && { args: [nameOf(workload), "-n", question.namespace] });
  };
}

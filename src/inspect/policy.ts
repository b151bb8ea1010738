import { flatMapTogether, mapTogether, together } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import type { PodPort } from "../evidence/query.js";
import { findPod } from "../mesh/kube/pods.js";
import type { InboundPolicy } from "../mesh/linkerd/inbound.js";
import { declaredInbound } from "../mesh/linkerd/inbound-declared.js";
import type { Install } from "../mesh/linkerd/install.js";
import { isMeshed } from "../mesh/linkerd/proxy.js";
import { groupBy } from "../support/collections.js";
import { type InboundView, inboundView, remarkOnAccess } from "./access.js";
import { dialsOf } from "./dials.js";
import { backendTargets, type InboundTarget, workloadTargets } from "./inbound-targets.js";
import { type OutboundSection, outboundSection } from "./outbound.js";
import { inboundPolicyFacts } from "./policy-facts.js";
import type { Setting } from "./setting.js";
import { type Answer, type Expectation, survey } from "./survey.js";
import { inboundTopic } from "./topics.js";

/** One port of the pods that are served alike. */
export interface InboundSection {
  api: "InboundPolicy";
  namespace: string;
  pods: string[];
  port: number;
  caller?: string;
  answers: Answer<InboundView>[];
  declared?: InboundView;
}

function expectedInbound(
  server: PodPort,
  install: Install | undefined,
  evidence: Evidence,
): Expectation<InboundPolicy, InboundPolicy> | undefined {
  const pod = install && findPod(server.namespace, server.pod, evidence);
  if (!pod || !isMeshed(pod)) return undefined;
  const declared = declaredInbound({ install, pod, port: server.port }, evidence);
  const factsOf = (policy: InboundPolicy): string[] => inboundPolicyFacts(policy, true);
  return { declared, facts: factsOf(declared), factsOf };
}

function inboundSection({ server, visit }: InboundTarget, setting: Setting): InboundSection {
  const found = survey(inboundTopic(server), (evidence) => expectedInbound(server, setting.install, evidence), setting);
  const answers = found.answers.map((answer) => ({
    ...answer,
    value: answer.value && inboundView(answer.value, visit),
  }));
  const declared = found.declared && inboundView(found.declared, visit);
  const served = answers.flatMap(({ value }) => value ?? []);
  for (const view of served.length === 0 && declared ? [declared] : served)
    remarkOnAccess(view, visit, setting.remarks);
  const { namespace, pod, port } = server;
  return { api: "InboundPolicy", namespace, pods: [pod], port, caller: visit.caller, answers, declared };
}

function inboundSections(targets: readonly InboundTarget[], setting: Setting): InboundSection[] {
  const summary = (view: InboundView | undefined): unknown =>
    view && [inboundPolicyFacts(view).toSorted(), view.access?.map(({ why }) => why).toSorted()];
  const alike = groupBy(
    mapTogether(targets, (target) => inboundSection(target, setting)),
    ({ namespace, port, answers, declared }) =>
      JSON.stringify([
        namespace,
        port,
        summary(declared),
        answers.map(({ replicas, end, value }) => [replicas, end, summary(value)]),
      ]),
  );
  return [...alike.values()].map((group) => ({ ...group[0], pods: group.flatMap(({ pods }) => pods) }));
}

export function policySections(setting: Setting): (OutboundSection | InboundSection)[] {
  const { target } = setting.inquiry;
  if (target.type === "workload") return inboundSections(workloadTargets(target, setting), setting);
  return flatMapTogether(dialsOf(setting), (dial) => {
    if (setting.inquiry.from && !dial.call)
      setting.remarks.notes.push("No Service's pods are known here, so whether they allow the caller was not checked.");
    const [outbound, inbound = []] = together(
      () => outboundSection(dial, setting),
      () => setting.remarks.orUnknown(() => inboundSections(backendTargets(dial, setting), setting)),
    );
    return [outbound, ...inbound];
  });
}

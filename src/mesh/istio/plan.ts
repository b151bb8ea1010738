import { type Attempt, attempt, flatMapTogether, mapTogether, together } from "../../evidence/attempt.js";
import { derived } from "../../evidence/evidence.js";
import type { Question, ServiceTarget } from "../../evidence/question.js";
import { endsOf, frontsOf, neighboursOf } from "../kube/ends.js";
import { chosenPorts, findService, fqdnOf } from "../kube/services.js";
import type { CallingWorkload } from "../kube/workloads.js";
import type { Call, Plan } from "./call.js";
import { callerOf } from "./callers.js";
import { installOf } from "./control-plane.js";
import { anyCall, callTo, observedCalls, type Setting } from "./dials.js";
import { planOfPart } from "./part.js";
import { prefetchMesh } from "./prefetch.js";
import { hasProxy } from "./proxy.js";

function surveyCalls(target: ServiceTarget, from: CallingWorkload | undefined, setting: Setting): Attempt<Call>[] {
  const host = fqdnOf(target, setting.install.clusterDomain);
  const ports = chosenPorts(findService(target, setting.evidence), target.port);
  return mapTogether(ports, (port) =>
    attempt(() => callTo(anyCall(host, port), "survey", from && callerOf(from, setting.question.maxPods), setting)),
  );
}

export const planOf = derived((question: Question, evidence): Plan => {
  const { target, namespace, maxPods } = question;
  const { from, workload } = endsOf(question, evidence);
  const ends = [...(from?.pods ?? []), ...(workload?.pods ?? [])];
  const install = installOf(
    ends.find(hasProxy) ?? neighboursOf(question, evidence).find(hasProxy),
    question.meshNamespace,
  );
  prefetchMesh(install, namespace, evidence);
  const setting = { question, install, evidence };
  if (target.type === "part") return planOfPart(target, setting);
  const calls =
    target.type === "call"
      ? [attempt(() => callTo(target, "named", from && callerOf(from, maxPods), setting))]
      : target.type === "service"
        ? surveyCalls(target, from, setting)
        : together(
            () =>
              flatMapTogether(frontsOf(workload?.pods ?? [], target.namespace, evidence), (front) =>
                surveyCalls(front, from, setting),
              ),
            () => (workload ? observedCalls(workload, setting) : []),
          ).flat();
  const [chosen] = calls.flatMap((call) =>
    call.ok && call.value.origin !== "observed" && !call.value.entersAtCaller ? [call.value.caller] : [],
  );
  const assumedCaller =
    from || !chosen
      ? undefined
      : chosen.isAssumed
        ? `any meshed pod in ${namespace}, for which ${chosen.label} stands`
        : chosen.label;
  return { install, maxPods, calls, workload, assumedCaller };
});

import { type Attempt, attempt, flatMapTogether, mapTogether, together } from "../../evidence/attempt.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { Part } from "../../evidence/question.js";
import { configOf } from "../envoy/config.js";
import { isReady, livePods } from "../kube/pods.js";
import { fullName, oldestFirst, refOf } from "../kube/refs.js";
import { findService, tcpServicePorts } from "../kube/services.js";
import { partWorkloads, topOwner } from "../kube/workloads.js";
import type { Call, Plan } from "./call.js";
import { callerOf } from "./callers.js";
import { serviceHost } from "./declared.js";
import { anyCall, callTo, observedCalls, type Setting } from "./dials.js";
import { waysInto } from "./gateway/entrance.js";
import { bindingsOf, isBoundTo } from "./gateway/routes.js";
import { declaredFor } from "./gateway/site.js";
import { gatewayPods } from "./gateways.js";
import { dumpOf } from "./hops.js";
import { type Panel, panelOf } from "./panel.js";
import { hasSidecar } from "./proxy.js";

// The calls that stand for a part of a sweep.

type PartSetting = Setting & { panel: Panel };

/** A sidecar that is not given a Service was not meant to call it, so each is surveyed from the first that has it. */
function surveys({ namespace, services, seats }: Part, setting: PartSetting): Attempt<Call>[] {
  const { install, panel, evidence } = setting;
  if (services.length === 0) return [];
  const isCompared = (pod: Pod): number => Number(fullName(topOwner(pod, evidence)) === seats?.compared);
  const ready = oldestFirst(livePods(namespace, evidence).filter((pod) => hasSidecar(pod) && isReady(pod)));
  const surveyors = flatMapTogether(ready, (pod) => (panel.reads(pod) ? [pod] : [])).sort(
    (a, b) => isCompared(b) - isCompared(a),
  );
  const dials = services.flatMap((name) => {
    const service = findService({ namespace, name }, evidence);
    return service ? tcpServicePorts(service).map(({ port }) => ({ host: serviceHost(service, install), port })) : [];
  });
  return flatMapTogether(dials, ({ host, port }): Attempt<Call>[] => {
    const found = attempt(() =>
      surveyors.find((pod) => configOf(dumpOf(pod, evidence)).find("cds", `outbound|${port}||${host}`)),
    );
    if (!found.ok) return [found];
    const pod = found.value;
    const caller = pod && callerOf({ ref: topOwner(pod, evidence), pods: [pod] }, 1, true);
    return caller ? [attempt(() => callTo(anyCall(host, port), "survey", caller, setting))] : [];
  });
}

/** A call from outside for each host and server that these routes are bound to. One that reaches no pod is for the rules about objects. */
function entries({ namespace, routes: wanted }: Part, setting: PartSetting): Attempt<Call>[] {
  const { install, panel, evidence, question } = setting;
  if (wanted.length === 0) return [];
  const [gateways, routes] = declaredFor({ install, namespaces: [namespace, install.namespace] }, evidence);
  const own = routes.filter((route) => wanted.includes(fullName(refOf(route))));
  const bound = own.flatMap((route) =>
    bindingsOf(route).flatMap((binding) =>
      gateways.filter((gateway) => isBoundTo(binding, gateway)).map((gateway) => ({ route, binding, gateway })),
    ),
  );
  return flatMapTogether(bound, ({ route, binding, gateway }): Attempt<Call>[] => {
    const pods = attempt(() => gatewayPods(gateway, evidence).filter((pod) => isReady(pod) && panel.reads(pod)));
    if (!pods.ok) return [pods];
    const ways = waysInto(route, binding, gateway, anyCall("any", 80), install, evidence).filter(
      ({ isOpen }) => isOpen,
    );
    return pods.value.flatMap((pod) => {
      const caller = callerOf({ ref: topOwner(pod, evidence), pods: [pod] }, question.maxPods);
      return mapTogether(ways, ({ outer }) => attempt(() => callTo(outer, "survey", caller, setting)));
    });
  });
}

export function planOfPart(part: Part, { question, install, evidence }: Setting): Plan {
  const { maxPods, meshNamespace } = question;
  const panel = panelOf(part.seats ?? { maxPods, meshNamespace, workloads: new Set() }, evidence);
  const setting = { question, install, evidence, panel };
  const swept = partWorkloads(part, evidence);
  const calls = together(
    () => surveys(part, setting),
    () => entries(part, setting),
    () => flatMapTogether(swept, ({ ref, pods }) => observedCalls({ ref, pods: pods.filter(panel.reads) }, setting)),
  );
  return { install, maxPods, calls: calls.flat(), swept: { part, workloads: swept, panel } };
}

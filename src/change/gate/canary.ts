import type { Run } from "../../diagnosis/examination.js";
import { mapTogether, optional, together } from "../../evidence/attempt.js";
import { hostStates } from "../../evidence/envoy/admin.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod, Service } from "../../evidence/kube-objects.js";
import type { Sweep } from "../../evidence/sweep.js";
import type { Watch } from "../../evidence/watch.js";
import { dumpOf } from "../../mesh/istio/hops.js";
import { adminOf, hasProxy, isProxyRunning } from "../../mesh/istio/proxy.js";
import { deniedBy } from "../../mesh/istio/security/stats.js";
import { isReady, samplePods } from "../../mesh/kube/pods.js";
import { selects } from "../../mesh/kube/selectors.js";
import { serviceSelects } from "../../mesh/kube/services.js";
import { topOwner } from "../../mesh/kube/workloads.js";
import { both, inbound, ofCallers } from "../../mesh/linkerd/counters.js";
import { readProxy } from "../../mesh/linkerd/held.js";
import { canaryWorse } from "../../rules/change/index.js";
import { type Draft, guarded } from "../../rules/rule.js";
import { sum } from "../../support/collections.js";
import { Unmodelled } from "../../support/errors.js";
import { percent, plural, shellCommand } from "../../support/text.js";
import { trafficChanges } from "../content/compare.js";
import { envoyContent } from "../content/envoy.js";
import { holdingsOf } from "../holdings.js";

type Selector = NonNullable<Sweep["selector"]>;

const LEAST_REQUESTS = 10;
const MOST_EXTRA_FAILURES = 0.05;
const MOST_DIFFERENCES = 5;

interface Counts {
  requests: number;
  failures: number;
}

const NONE: Counts = { requests: 0, failures: 0 };

function countedByEnvoy(pod: Pod, evidence: Evidence): Counts {
  if (!isProxyRunning(pod)) return NONE;
  const [clusters, denied] = together(
    () => evidence.need(hostStates(adminOf(pod))),
    () => deniedBy([pod], evidence),
  );
  const hosts = [...clusters].flatMap(([name, states]) => (/^(in|out)bound\|/.test(name) ? states : []));
  const total = (stat: string): number => sum(hosts.map(({ stats }) => stats[stat] ?? 0));
  const failures = total("rq_error") + denied;
  return { requests: total("rq_success") + failures, failures };
}

function countedByLinkerd(pod: Pod, evidence: Evidence): Counts {
  const metrics = readProxy(pod, evidence);
  if (!metrics) return NONE;
  const filter = ofCallers(pod);
  const responses = (classification: string): number => metrics.total("response_total", { ...filter, classification });
  const failures = responses("failure") + both(inbound.denials(filter), inbound.unrouted(filter))(metrics);
  return { requests: responses("success") + failures, failures };
}

interface Group extends Counts {
  pods: number;
  ready: number;
}

function groupOf(pods: readonly Pod[], maxPods: number, evidence: Evidence): Group {
  const grown = mapTogether(samplePods(pods, maxPods), (pod) => {
    const count = hasProxy(pod) ? countedByEnvoy : countedByLinkerd;
    const first = count(pod, evidence);
    const then = count(pod, evidence.later());
    // A proxy that restarted in between counts from zero.
    return then.requests < first.requests
      ? then
      : { requests: then.requests - first.requests, failures: then.failures - first.failures };
  });
  const total = (key: keyof Counts): number => sum(grown.map((each) => each[key]));
  return {
    pods: pods.length,
    ready: pods.filter(isReady).length,
    requests: total("requests"),
    failures: total("failures"),
  };
}

const failureRate = ({ failures, requests }: Counts): number => (requests === 0 ? 0 : failures / requests);

const describe = ({ ready, pods, requests, failures }: Group): string =>
  `${ready} of ${plural(pods, "pod")} ready, ${requests === 0 ? "no requests" : `${failures} of ${plural(requests, "request")} failed`}`;

function configNotes([canary]: readonly Pod[], [other]: readonly Pod[], evidence: Evidence): string[] {
  if (!canary || !other || !hasProxy(canary) || !hasProxy(other)) return [];
  const [theirs, ours] =
    optional(() => mapTogether([other, canary], (pod) => envoyContent(dumpOf(pod, evidence)))) ?? [];
  const changes = theirs && ours ? trafficChanges(theirs, ours) : [];
  const pods = [other, canary].map(({ metadata }) => `pod/${metadata.name}.${metadata.namespace}`);
  return [
    ...changes
      .slice(0, MOST_DIFFERENCES)
      .map(
        ({ traffic, before = "nothing", after = "nothing" }) =>
          `${traffic}, on the canary: ${after}. On the rest: ${before}.`,
      ),
    `For every difference between the two: ${shellCommand("meshdx", "diff", ...pods)}`,
  ];
}

/** The rest are the other pods behind the canary's Services or, where there are none, all the others in scope. */
function groupsIn(watch: Watch, selector: Selector, evidence: Evidence): { canary: [Pod, ...Pod[]]; rest: Pod[] } {
  const holdings = holdingsOf(watch, evidence);
  const pods = holdings.flatMap(({ workloads }) => workloads.flatMap((each) => each.pods));
  const isCanary = ({ metadata }: Pod): boolean => selects(selector, metadata.labels);
  const [first, ...more] = pods.filter(isCanary);
  if (!first)
    throw new Unmodelled("canary", `no meshed pod in scope has the labels ${selector.text}`, "Check --canary and -n.");
  const fronts = (service: Service, { metadata }: Pod): boolean =>
    service.metadata.namespace === metadata.namespace && serviceSelects(service, metadata.labels);
  const shared = holdings
    .flatMap(({ services }) => services)
    .filter((service) => [first, ...more].some((pod) => fronts(service, pod)));
  const others = pods.filter((pod) => !isCanary(pod));
  const peers = others.filter((pod) => shared.some((service) => fronts(service, pod)));
  return { canary: [first, ...more], rest: peers.length > 0 ? peers : others };
}

function compare(watch: Watch, selector: Selector, evidence: Evidence): { drafts: Draft[]; notes: string[] } {
  const { canary, rest } = groupsIn(watch, selector, evidence);
  const maxPods = watch.sweeps[0]?.maxPods ?? 1;
  const [ours, theirs, notes] = together(
    () => groupOf(canary, maxPods, evidence),
    () => groupOf(rest, maxPods, evidence),
    () => configNotes(canary.filter(isReady), rest.filter(isReady), evidence),
  );
  const isLessReady = ours.ready / ours.pods < (theirs.pods === 0 ? 1 : theirs.ready / theirs.pods);
  const failsMore = ours.requests >= LEAST_REQUESTS && failureRate(ours) - failureRate(theirs) > MOST_EXTRA_FAILURES;
  const draft: Draft = {
    culprit: topOwner(canary.find((pod) => !isReady(pod)) ?? canary[0], evidence),
    effect: "fails",
    message: failsMore
      ? `The canary fails ${percent(failureRate(ours))} of its requests, and the rest ${percent(failureRate(theirs))}.`
      : "A smaller share of the canary's pods is ready than of the rest's.",
    evidence: [
      { source: "canary", detail: describe(ours) },
      { source: "the rest", detail: describe(theirs) },
    ],
    help: "Take the change back before it goes further.",
    kubectl: ["get", "pods", "-l", selector.text],
  };
  const few =
    ours.requests < LEAST_REQUESTS ? " That is too few requests to compare; a longer --window counts more." : "";
  return {
    drafts: isLessReady || failsMore ? [draft] : [],
    notes: [`Canary: ${describe(ours)}. The rest: ${describe(theirs)}.${few}`, ...notes],
  };
}

export function compareCanary(watch: Watch, selector: Selector, evidence: Evidence): { run: Run; notes: string[] } {
  const found = guarded(canaryWorse.id, () => compare(watch, selector, evidence));
  const outcome = found.ok ? { scope: "canary/", drafts: found.value.drafts } : { obstacle: found.obstacle };
  return { run: { rule: canaryWorse, outcome }, notes: found.ok ? found.value.notes : [] };
}

import { MissingEvidence, together } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { type TapSubscription, tapApiInstalled, tapSubscription } from "../../evidence/linkerd/tap-api.js";
import type { TapQuestion } from "../../evidence/linkerd/tap-question.js";
import { groupBy } from "../../support/collections.js";
import { Unmodelled, UsageError } from "../../support/errors.js";
import { shellCommand } from "../../support/text.js";
import { somePods } from "../kube/pods.js";
import { topOwner, workloadLabel } from "../kube/workloads.js";
import { type Install, installOf } from "./install.js";
import { isMeshed, proxyRuns } from "./proxy.js";
import { type FoundEnd, findEnd } from "./tap-ends.js";
import type { Exchange } from "./tap-exchanges.js";

const ENABLED = "viz.linkerd.io/tap-enabled";
const DISABLED = "viz.linkerd.io/disable-tap";

/** What one tap listens to. */
export interface TapScope {
  question: TapQuestion;
  install: Install;
  tapped: FoundEnd;
  to?: FoundEnd;
  /** The pods that the tap server will ask. It lists them once, when the stream opens. */
  pods: Pod[];
  /** The pods that it will leave out without a word, by reason. */
  leftOut: Unmodelled[];
  /** A Service is tapped for the calls that it receives, and a destination names calls that are sent. */
  direction?: Exchange["direction"];
  subscription: TapSubscription;
}

const isOn = (pod: Pod, annotation: string): boolean =>
  /^(1|t|true)$/i.test(pod.metadata.annotations[annotation] ?? "");

const OBSTACLES = [
  {
    applies: (pod: Pod) => !isMeshed(pod),
    why: "no Linkerd proxy",
    fix: "Annotate the pod template or the namespace with linkerd.io/inject=enabled",
  },
  {
    applies: (pod: Pod) => isOn(pod, DISABLED),
    why: `tap is turned off by the annotation ${DISABLED}`,
    fix: "Remove that annotation from the pod template",
  },
  {
    applies: (pod: Pod) => !isOn(pod, ENABLED),
    why: "not injected for tap, which viz does when a pod is created",
    fix: `Check that the tap injector runs and that the namespace has no ${DISABLED} annotation`,
  },
];

const isTappable = (pod: Pod): boolean => !OBSTACLES.some(({ applies }) => applies(pod));

export function tappablePods(pods: readonly Pod[]): Pod[] {
  return pods.filter((pod) => isTappable(pod) && proxyRuns(pod));
}

function leftOutOf({ pods, label }: FoundEnd, { context }: TapQuestion, evidence: Evidence): Unmodelled[] {
  return OBSTACLES.flatMap((obstacle) => {
    const affected = pods.filter((pod) => OBSTACLES.find(({ applies }) => applies(pod)) === obstacle);
    if (!affected[0]) return [];
    const owners = [...groupBy(affected, (pod) => workloadLabel(topOwner(pod, evidence))).keys()];
    const where = [...(context ? ["--context", context] : []), "-n", affected[0].metadata.namespace];
    const restart = owners.every((owner) => /^(deploy|sts|ds)\//.test(owner))
      ? `restart: ${shellCommand("kubectl", ...where, "rollout", "restart", ...owners)}`
      : "create the pods again.";
    const why = `${somePods(affected, pods.length)} cannot be tapped: ${obstacle.why}`;
    return [new Unmodelled(`tap ${label}`, why, `${obstacle.fix}, then ${restart}`)];
  });
}

function needTapApi(evidence: Evidence): void {
  const api = evidence.observe(tapApiInstalled);
  if (api.ok && !api.value) {
    throw new Unmodelled(
      tapApiInstalled.what,
      "this cluster has no tap API, which comes with Linkerd's viz extension",
      "Install it (linkerd viz install | kubectl apply -f -) and restart the pods to tap. meshdx diagnose needs no viz.",
    );
  }
  // A cluster may close discovery to a user who can still tap.
  if (api.ok || api.gap === "denied") return;
  const help = "Viz's tap server may be down. Check it with: kubectl get apiservice v1alpha1.tap.linkerd.io";
  throw new MissingEvidence(tapApiInstalled.what, { help, ...api });
}

/** Throws an obstacle when nothing could be tapped. */
export function tapScopeOf(question: TapQuestion, evidence: Evidence): TapScope {
  const { meshNamespace } = question;
  const [tapped, to] = together(
    () => findEnd(question.tapped, meshNamespace, evidence),
    () => question.to && findEnd(question.to, meshNamespace, evidence),
    () => needTapApi(evidence),
  );
  if (!tapped.resource) {
    throw new UsageError(
      `${tapped.label} is no Service or pod of this cluster, so it has no proxy to tap.`,
      "Name its caller with --from, as in --from deploy/client.",
    );
  }
  const pods = tappablePods(tapped.pods);
  const leftOut = leftOutOf(tapped, question, evidence);
  if (pods.length === 0) {
    const help = "Check -n. If it should have one, meshdx diagnose says why it has not.";
    throw (
      leftOut[0] ?? new Unmodelled(`tap ${tapped.label}`, `there is no running pod of ${tapped.label} to tap`, help)
    );
  }
  // The server would match a Service by the backend that was chosen, and so lose every call that a split sends on.
  const destination = question.to?.type === "workload" ? to?.resource : undefined;
  const receivesOnly = question.tapped.type === "service" || question.tapped.type === "host";
  return {
    question,
    install: installOf(pods, meshNamespace, evidence),
    tapped,
    to,
    pods,
    leftOut,
    direction: to ? "outbound" : receivesOnly ? "inbound" : undefined,
    subscription: tapSubscription(tapped.resource, destination, question),
  };
}

export function isInScope({ question, direction, tapped, to }: TapScope, exchange: Exchange): boolean {
  const { request, destination } = exchange;
  if (direction && exchange.direction !== direction) return false;
  if (request && question.method && request.method !== question.method) return false;
  if (request && !request.path.startsWith(question.pathPrefix ?? "")) return false;
  return to ? to.receives(exchange) : (tapped.ports?.includes(destination.port) ?? true);
}

import { attempt, MissingEvidence, mapTogether, NotChecked, type Obstacle, unwrap } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { ALL_NAMESPACES, list, NAMESPACES } from "../../evidence/kube-queries.js";
import type { Sweep } from "../../evidence/sweep.js";
import { isDenied } from "../../mesh/istio/declared.js";
import { namesOf } from "../../mesh/kube/refs.js";
import { refuseUnknownNamespace } from "../../mesh/kube/workloads.js";
import { type Holding, holdingsIn } from "../../mesh/sweep/holdings.js";
import { listOf, plural } from "../../support/text.js";

/** What a sweep covers, and what it would have covered with more rights or more answers. */
export interface Reach {
  holdings: Holding[];
  limits: Obstacle[];
}

const isRefusal = (obstacle: Obstacle): obstacle is MissingEvidence =>
  obstacle instanceof MissingEvidence && obstacle.gap.gap === "denied";

function inOne(sweep: Sweep, evidence: Evidence): Holding[] {
  const holdings = holdingsIn(sweep.namespace, sweep, evidence);
  if (holdings.length === 0) refuseUnknownNamespace(sweep.namespace, evidence);
  return holdings;
}

export function reachOf(sweep: Sweep, evidence: Evidence): Reach {
  if (!sweep.everywhere) return { holdings: inOne(sweep, evidence), limits: [] };
  const everyNamespace = list(NAMESPACES, ALL_NAMESPACES);
  if (isDenied(everyNamespace, evidence)) {
    const why = `you may not list namespaces, so only ${sweep.namespace} was checked`;
    return { holdings: inOne(sweep, evidence), limits: [new NotChecked("other-namespaces", why)] };
  }
  const namespaces = namesOf(evidence.need(everyNamespace).filter(({ metadata }) => !metadata.deletionTimestamp));
  const found = mapTogether(namespaces, (namespace) => attempt(() => holdingsIn(namespace, sweep, evidence)));
  if (found[0] && !found.some(({ ok }) => ok)) unwrap(found[0]);
  const closed = namespaces.filter((_, index) => found[index]?.ok === false && isRefusal(found[index].obstacle));
  const why = `you have no rights in ${plural(closed.length, "namespace")}: ${listOf(closed, 6)}`;
  return {
    holdings: found.flatMap((each) => (each.ok ? each.value : [])),
    limits: [
      ...found.flatMap((each) => (each.ok || isRefusal(each.obstacle) ? [] : [each.obstacle])),
      ...(closed.length > 0 ? [new NotChecked("other-namespaces", why)] : []),
    ],
  };
}

/** Linkerd's controllers are asked only once their pods were listed, so a refusal is a gap here as in `diagnose`. */
const OF_CONTROL_PLANE = /^(destination|policy|identity)(-metrics)? /;

/** What lies in scope may call or name things elsewhere. That those may not be read leaves the scope itself checked. */
export function unlessBeyond(obstacle: Obstacle, { holdings }: Reach): Obstacle {
  const [, where = ""] = /^\S+ ([^ /]+)/.exec(obstacle.what) ?? [];
  const isInScope = OF_CONTROL_PLANE.test(obstacle.what) || holdings.some(({ namespace }) => namespace === where);
  if (!isRefusal(obstacle) || isInScope) return obstacle;
  return where === ALL_NAMESPACES
    ? new NotChecked("other-namespaces", "you may not read every namespace, so what the others hold was left out")
    : new NotChecked(
        `namespace ${where}`,
        "you have no rights there, so calls and routes that lead there were not followed",
      );
}

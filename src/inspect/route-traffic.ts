import { namesOf } from "../mesh/kube/refs.js";
import type { Call } from "../mesh/linkerd/call.js";
import { outbound, profileDst } from "../mesh/linkerd/counters.js";
import { type Counter, growth, readProxies, total } from "../mesh/linkerd/held.js";
import { unique } from "../support/collections.js";
import type { Setting } from "./setting.js";

/** What the caller's proxies have counted since they started. */
export interface Traffic {
  pods: readonly string[];
  podCount: number;
  /** The name "" is the profile's default route. */
  routes: { name: string; requests: number; retries: number; budgetSkips: number; timeouts: number }[];
  /** Requests that outbound policy routed, and so no profile. */
  policyRequests: number;
}

export function trafficOf(
  call: Call,
  routeNames: readonly string[],
  { evidence, remarks }: Setting,
): Traffic | undefined {
  const { pods, podCount, proxied, label } = call.caller;
  if (!proxied || pods.length === 0) return undefined;
  const readings = readProxies(pods, evidence);
  const counted = readings.flatMap(({ metrics }) => metrics.series("route_request_total", profileDst(call)));
  const count = (counter: Counter): number => total(pods, counter, evidence).count;
  const routes = unique([...routeNames, ...counted.map(({ labels }) => labels.rt_route ?? "")]).map((name) => {
    const onRoute = (family: string): number => count((metrics) => metrics.total(family, profileDst(call, name)));
    const requests = onRoute("route_request_total");
    return {
      name,
      requests,
      retries: Math.max(0, onRoute("route_actual_request_total") - requests),
      budgetSkips: count(outbound.budgetSkips(call, name)),
      timeouts: count(outbound.profileTimeouts(call, name)),
    };
  });
  const skipping = growth(pods, outbound.budgetSkips(call), evidence);
  if (skipping.count > 0) {
    const message = `${label} has spent its retry budget, and is skipping retries: ${skipping.text}.`;
    remarks.problem("budget", message, "Mend the failures that it retries, or raise spec.retryBudget.");
  }
  const read = namesOf(readings.map(({ pod }) => pod));
  return { pods: read, podCount, routes, policyRequests: count(outbound.policyRequests(call)) };
}

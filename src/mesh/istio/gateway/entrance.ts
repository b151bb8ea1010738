import { attempt, mapTogether, together } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { istiodPods, SERVICE_ENTRIES } from "../../../evidence/istio/resources.js";
import type { Pod, Service } from "../../../evidence/kube-objects.js";
import type { CallTarget } from "../../../evidence/question.js";
import { Unmodelled } from "../../../support/errors.js";
import { sentBy } from "../../envoy/call.js";
import { fullName } from "../../kube/refs.js";
import { topOwner } from "../../kube/workloads.js";
import { type Call, type Caller, hostHeaderOf } from "../call.js";
import { callerOf } from "../callers.js";
import type { Install } from "../control-plane.js";
import { hostCovers, hostsMeet, namespaceOf, serviceHost, visible } from "../declared.js";
import { configures, gatewayPods } from "../gateways.js";
import { isForSidecars } from "../virtual-services.js";
import { admitsKind } from "./attachment.js";
import {
  type AnyRoute,
  type Binding,
  bindingsOf,
  hostsOfRoute,
  isApiRoute,
  isBoundTo,
  type RouteRule,
  rulesOf,
} from "./routes.js";
import { type AnyGateway, isApiGateway, readsHttp, serversOf, usesTls } from "./servers.js";
import { closeness, declaredFor, serverFit } from "./site.js";

// Calls that start at a gateway.

export type Reach = Pick<Call, "namespaces" | "install" | "maxPods">;

/**
 * The gateway that a host from outside the cluster enters by: the one that a route for that host is bound to, or else
 * one that lists it. Undefined for a host that the mesh calls out to. The caller has no pods where none can be read.
 */
export function entryGateway(target: CallTarget, reach: Reach, evidence: Evidence): Caller | undefined {
  const {
    namespaces: [namespace = ""],
    install,
    maxPods,
  } = reach;
  const host = hostHeaderOf(target);
  const [[gateways, routes], entries] = together(
    () => declaredFor(reach, evidence),
    () => visible(SERVICE_ENTRIES, reach.namespaces, evidence).objects,
  );
  const fit = (route: AnyRoute): number => closeness(hostsOfRoute(route, install), host);
  const isRegistered = entries.some(({ spec }) => spec.hosts?.some((pattern) => hostCovers(pattern, host)));
  const meant = routes
    .filter((route) => fit(route) > (namespaceOf(route) === namespace && !isRegistered ? 0 : 1))
    .sort((a, b) => fit(b) - fit(a));
  // That is the way out through an egress gateway.
  if (isRegistered && meant.some((route) => !isApiRoute(route) && isForSidecars(route))) return undefined;
  const bindings = meant.flatMap(bindingsOf);
  const serves = (gateway: AnyGateway, leastFit: number, port?: number): boolean =>
    serversOf(gateway, evidence).some(
      (server) => serverFit(server, host) >= leastFit && (port ?? server.port) === server.port,
    );
  const bound = bindings.flatMap((binding) => gateways.filter((gateway) => isBoundTo(binding, gateway)));
  const isNamed = meant.some((route) => fit(route) > 1 && bindingsOf(route).length > 0);
  const candidates = [
    ...bound.filter((gateway) => serves(gateway, 1, target.port)),
    // Under "*" alone, a call to a port that is not served is more likely on its way out of the mesh.
    ...(isNamed ? bound : []),
    ...gateways.filter((gateway) => !isRegistered && serves(gateway, 2)),
  ];
  if (
    candidates.some((gateway) => isApiGateway(gateway) && !gateway.spec.gatewayClassName?.includes("istio")) &&
    candidates.every((gateway) => isApiGateway(gateway) && gatewayPods(gateway, evidence).length === 0)
  )
    throw new Unmodelled(
      "gateway class",
      `${host} enters by a Gateway that no Istio proxy serves`,
      "Check that gateway with its own tools, or name the caller with --from.",
    );
  if (candidates.length === 0 && !isNamed) return undefined;
  const found = mapTogether(candidates, (gateway) => attempt(() => gatewayPods(gateway, evidence)));
  const [pod, ...rest] = found.flatMap((each) => (each.ok && each.value.length > 0 ? [each.value] : []))[0] ?? [];
  if (pod) {
    const ref = topOwner(pod, evidence);
    return callerOf(
      { ref, pods: [pod, ...rest.filter((each) => fullName(topOwner(each, evidence)) === fullName(ref))] },
      maxPods,
    );
  }
  // That a Gateway has no pods is known only to a user who can see the gateways beside istiod.
  const anyPod = attempt(() => evidence.need(istiodPods(install.namespace)));
  const [obstacle] = [...found, anyPod].flatMap((each) => (each.ok ? [] : [each.obstacle]));
  return { label: "outside", namespace, pods: [], podCount: 0, isAssumed: false, obstacle };
}

export interface WayIn {
  /** A call from outside, for a host that the route and the server have in common. */
  outer: CallTarget;
  rules: RouteRule[];
  /** They do have such a host, and the route has a rule for that server that some such call would meet. */
  isOpen: boolean;
}

/** One for each of a Gateway's servers, with `target`'s request. */
export function waysInto(
  route: AnyRoute,
  binding: Binding,
  gateway: AnyGateway,
  target: CallTarget,
  install: Install,
  evidence: Evidence,
): WayIn[] {
  const patterns = hostsOfRoute(route, install);
  const { sectionName, port } = binding.parent ?? {};
  return serversOf(gateway, evidence)
    .filter(({ written }) => !written?.tls?.httpsRedirect)
    .map((server) => {
      const shared = server.hosts.flatMap(({ host }) =>
        patterns.filter((each) => hostsMeet(each, host)).map((each) => (hostCovers(each, host) ? host : each)),
      );
      const [pattern = target.host] = [...shared, ...patterns].filter((each) => each !== "*");
      const plain = server.reads === "tcp" ? "tcp" : target.scheme === "https" ? "http" : target.scheme;
      const outer = {
        ...target,
        host: pattern.replace("*", "any"),
        port: server.port,
        scheme: usesTls(server) ? "https" : plain,
      };
      const rules = rulesOf(route, binding, server, install);
      const isMeant =
        (sectionName ?? server.listener?.name) === server.listener?.name &&
        (port ?? server.port) === server.port &&
        (!isApiRoute(route) || admitsKind(server, route));
      const isMet = rules.some((rule) => readsHttp(server) || rule.takes(sentBy(outer)));
      return { outer, rules, isOpen: shared.length > 0 && isMeant && isMet };
    });
}

/**
 * A gateway makes no calls of its own. Asked about one from a gateway to a Service, we take the call from outside that
 * the gateway routes to that Service.
 */
export function callRoutedTo(
  service: Service,
  target: CallTarget,
  pod: Pod,
  reach: Reach,
  evidence: Evidence,
): CallTarget {
  const { install } = reach;
  const [gateways, routes] = declaredFor(reach, evidence);
  const own = gateways.filter((gateway) => configures(gateway, pod, evidence));
  const ways = routes
    .flatMap((route) =>
      bindingsOf(route).flatMap((binding) =>
        own
          .filter((gateway) => isBoundTo(binding, gateway))
          .flatMap((gateway) => waysInto(route, binding, gateway, target, install, evidence)),
      ),
    )
    .flatMap(({ outer, rules }) =>
      rules
        .filter(({ backends }) => backends.some(({ host }) => host === serviceHost(service, install)))
        .map((rule) => ({ outer, isTaken: rule.takes(sentBy(outer)) })),
    );
  const way = ways.find(({ isTaken }) => isTaken) ?? ways[0];
  if (way) return way.outer;
  throw new Unmodelled(
    "gateway route",
    `a gateway makes no calls of its own, and no route that is bound to this one leads to Service ${service.metadata.name}`,
    "Give the URL that the gateway's client dials, such as https://shop.example.com/.",
  );
}

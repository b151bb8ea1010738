import { flatMapTogether, optional } from "../../../evidence/attempt.js";
import { derived, type Evidence } from "../../../evidence/evidence.js";
import type { DestinationRule } from "../../../evidence/istio/objects.js";
import type { Pod, Service } from "../../../evidence/kube-objects.js";
import { sum } from "../../../support/collections.js";
import { Unmodelled } from "../../../support/errors.js";
import { configOf } from "../../envoy/config.js";
import { upstreamTlsOf, wantedNames } from "../../envoy/trace/tls.js";
import { type SliceAddress, sliceAddresses } from "../../kube/endpoints.js";
import { livePods, samplePods } from "../../kube/pods.js";
import { named, namesOf } from "../../kube/refs.js";
import { fqdnOf, selectedPods, servicesIn, tcpServicePorts } from "../../kube/services.js";
import type { Branch } from "../branches.js";
import { hostCovers, namespaceOf, selectsPod, serviceNameOf } from "../declared.js";
import { destinationRulesFor, type FoundSubset, ruleHostOf, subsetIn } from "../destination-rules.js";
import { dumpOf, type Hop, hopsThrough } from "../hops.js";
import { hasSidecar, inboundBypass } from "../proxy.js";
import type { Entry } from "./entries.js";
import { unreadEntryOf } from "./entries.js";
import { passageOf } from "./passage.js";
import type { AnyRoute, Backend, RouteRule } from "./routes.js";

// What lies behind a gateway that may not be read, by the route that is declared for it.

/** One backend of the rule that takes the call. */
export interface Onward {
  scope: string;
  entry: Entry;
  route: AnyRoute;
  rule: RouteRule;
  backend: Backend;
  /** "web:80 subset v1". */
  label: string;
  share: number;
  /** Absent where it does not exist. */
  service?: Service;
  port: number;
  /** Those in the Service's namespace, which is where a gateway looks first. */
  rules: DestinationRule[];
  subset?: FoundSubset;
  /** Of the subset, ready or not. */
  addresses: SliceAddress[];
}

function onwardTo(entry: Entry, route: AnyRoute, rule: RouteRule, backend: Backend, evidence: Evidence): Onward[] {
  const { call } = entry;
  const { host, weight, field } = backend;
  const name = serviceNameOf(host, call.install);
  const services = name && optional(() => servicesIn(name.namespace, evidence));
  if (!name || !services || weight === 0) return [];
  const service = named(services, name.name);
  if (service?.spec.type === "ExternalName") return [];
  const [only, another] = service ? tcpServicePorts(service) : [];
  const port = backend.port ?? (only && !another ? only.port : entry.port);
  const rules = destinationRulesFor(call, evidence).objects.filter(
    (each) => namespaceOf(each) === name.namespace && hostCovers(ruleHostOf(each, call), host),
  );
  const subset = backend.subset ? subsetIn(rules, backend.subset) : undefined;
  const pods = namesOf(livePods(name.namespace, evidence).filter((pod) => selectsPod(subset?.subset.labels, pod)));
  const addresses = (service ? sliceAddresses({ service, port, ipv6: false }, evidence) : []).filter(
    ({ target }) => !subset || pods.includes(target?.name ?? ""),
  );
  const label = `${name.name}:${port}${backend.subset ? ` subset ${backend.subset}` : ""}`;
  const share = weight / sum(rule.backends.map((each) => each.weight));
  return [
    {
      scope: `${entry.scope}${field}/`,
      entry,
      route,
      rule,
      backend,
      label,
      share,
      service,
      port,
      rules,
      subset,
      addresses,
    },
  ];
}

export const onwardsOf = derived((entry: Entry, evidence: Evidence): Onward[] => {
  const passage = entry.unread && passageOf(entry, evidence);
  const { route, rule } = passage?.outcome === "routed" ? passage : {};
  return route && rule
    ? flatMapTogether(rule.backends, (backend) => onwardTo(entry, route, rule, backend, evidence))
    : [];
});

/** Every sidecar is told which identity to expect behind a Service, so it knows the gateway's. */
function identityBehind({ unread, port, call }: Entry, pod: Pod, evidence: Evidence): string | undefined {
  const host = unread?.front && fqdnOf(unread.front, call.install.clusterDomain);
  const cluster = configOf(dumpOf(pod, evidence)).find("cds", `outbound|${port}||${host}`);
  const meshed = { metadata: { "envoy.transport_socket_match": { tlsMode: "istio" } } };
  const tls = cluster && upstreamTlsOf({ value: cluster.body, resource: cluster, path: [] }, meshed);
  const [only, another] = wantedNames(tls?.value.common_tls_context);
  return another ? undefined : only?.exact;
}

/**
 * The backend's own proxies, where it can be told what the gateway sends them: an unedited HTTP request, over automatic
 * mTLS. Each carries a doubt, so that only the caller's status turns what they would do into a finding.
 */
export const hopsOnward = derived((onward: Onward, evidence): Hop[] => {
  const { scope, entry, service, rule, rules, subset, backend, addresses, label } = onward;
  const { call, sent } = entry;
  const setsTls = [...rules.map(({ spec }) => spec), subset?.subset].some(
    (level) => level?.trafficPolicy?.tls ?? level?.trafficPolicy?.portLevelSettings,
  );
  if (!service || !rule.forwardsAsIs || !sent.request || setsTls || (backend.subset && !subset)) return [];
  const usable = addresses.filter(({ excluded }) => !excluded);
  const listed = selectedPods(service, evidence).filter(
    (pod) => hasSidecar(pod) && usable.some(({ ip }) => pod.status.ips.includes(ip)),
  );
  const pods = samplePods(listed, call.maxPods);
  const port = usable[0]?.port;
  const principal = pods[0] && identityBehind(entry, pods[0], evidence);
  if (!principal || port === undefined || pods.some((pod) => inboundBypass(pod, port))) return [];
  const tls = [{ alpn: ["istio-peer-exchange", "istio"], principals: [principal] }];
  const visits = pods.map((pod) => ({ pod, arrival: { ip: pod.status.ips[0], port, tls, request: sent.request } }));
  const doubt = new Unmodelled(
    "gateway",
    `the gateway's proxy cannot be read, so the way on to ${label} is the one that is declared`,
    "If the call fails, pass what it gives as --status, or have someone who can read the gateway run this.",
  );
  return hopsThrough(visits, { scope, call, role: "inbound" }, evidence).map(({ trace, ...hop }) => ({
    ...hop,
    trace: { ...trace, stream: { ...trace.stream, doubts: [...trace.stream.doubts, doubt] } },
  }));
});

export function hopsPastUnread(branch: Branch, evidence: Evidence): Hop[] {
  const entry = unreadEntryOf(branch, evidence);
  return flatMapTogether(entry ? onwardsOf(entry, evidence) : [], (onward) => hopsOnward(onward, evidence));
}

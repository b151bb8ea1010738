import { mapTogether } from "../../evidence/attempt.js";
import { type Cluster, unpack } from "../../evidence/envoy/messages.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { list, PODS } from "../../evidence/kube-queries.js";
import { groupBy, unique } from "../../support/collections.js";
import { Unmodelled } from "../../support/errors.js";
import { isIP } from "../../support/ip.js";
import { sentBy } from "../envoy/call.js";
import { secretNamesOf, type UpstreamTls, upstreamTlsOf } from "../envoy/trace/tls.js";
import type { Arrival, Endpoint, Place, Request } from "../envoy/trace/types.js";
import { usableEndpoints } from "../envoy/trace/upstream.js";
import { isLive, samplePods } from "../kube/pods.js";
import { servicePort } from "../kube/services.js";
import { addressesOf, type Branch, goesAsDialled } from "./branches.js";
import type { Call } from "./call.js";
import { isRead } from "./call.js";
import { namespaceOf, serviceNameOf } from "./declared.js";
import { refuseUnmodelledProxies, type Visit } from "./hops.js";
import { hasSidecar, inboundBypass, isGateway, proxySettings } from "./proxy.js";
import { identityOf, WORKLOAD_SECRET } from "./security/certificates.js";

/** Connections from one branch to endpoints that are reached alike. */
export interface Link {
  scope: string;
  call: Call;
  branch: Branch;
  /** What listens there. "application" has no proxy on this port, and "outside" is no pod of this cluster. */
  receiver: "sidecar" | "gateway" | "application" | "outside";
  port: number;
  /** Sampled. Empty for "outside". */
  visits: Visit[];
  pods: Pod[];
  /** Of all its endpoints, sampled or not. */
  hosts: string[];
  /** The TLS that the sending proxy starts. */
  tls?: Place<UpstreamTls>;
}

interface Landing {
  host: string;
  port: number;
  pod?: Pod;
  endpoint?: Endpoint;
}

const ALPN_FILTER = /^istio\.envoy\.config\.filter\.http\.alpn\./;

export const isMutual = (tls: Place<UpstreamTls> | undefined): boolean =>
  secretNamesOf(tls?.value.common_tls_context).includes(WORKLOAD_SECRET);

function podAt(ip: string, namespace: string | undefined, evidence: Evidence): Pod | undefined {
  const pods = namespace
    ? evidence.need(list(PODS, namespace)).filter(({ spec, status }) => !spec.hostNetwork && status.ips.includes(ip))
    : [];
  return pods.find(isLive) ?? pods[0];
}

function listedLanding(branch: Branch, endpoint: Endpoint, evidence: Evidence): Landing {
  const { host, port = 0, metadata } = endpoint;
  // "web-v1;shop;web;v1;Kubernetes". Releases that leave it out still name the namespace in the cluster.
  const [, namespace, , , cluster] = String(metadata.istio?.workload ?? "").split(";");
  const own = branch.senders[0] && proxySettings(branch.senders[0]).ISTIO_META_CLUSTER_ID;
  if (cluster && own && cluster !== own)
    throw new Unmodelled(
      "multicluster",
      `${branch.label} has endpoints in cluster ${cluster}, which meshdx does not follow`,
      "Run the diagnosis there too, with --context.",
    );
  if (metadata["envoy.transport_socket_match"]?.tunnel)
    throw new Unmodelled(
      "ambient",
      `${branch.label} is reached through an ambient tunnel, which meshdx does not follow`,
      "Use istioctl ztunnel-config for this part of the call.",
    );
  const home =
    namespace ||
    (branch.name && serviceNameOf(branch.name.host, branch.call.install)?.namespace) ||
    branch.call.caller.namespace;
  return { host, port, endpoint, pod: isIP(host) ? podAt(host, home, evidence) : undefined };
}

function landingsOf(branch: Branch, evidence: Evidence): Landing[] {
  const { leg, call, ip } = branch;
  const { destination, target } = call;
  if (leg && !goesAsDialled(branch))
    return mapTogether(usableEndpoints(leg), (endpoint) => listedLanding(branch, endpoint, evidence));
  if (destination.type === "unreadable") throw destination.obstacle;
  if (destination.type === "pod") return [{ host: destination.ip, port: target.port, pod: destination.pod }];
  if (!("service" in destination)) return [{ host: target.host, port: target.port }];
  const isHeadless = destination.type === "headless";
  // kube-proxy forwards no port that the Service lacks.
  if (!isHeadless && !servicePort(destination.service, target.port)) return [];
  return addressesOf({ ...branch, name: undefined }, evidence)
    .filter((each) => !each.excluded && (!isHeadless || ip === undefined || each.ip === ip))
    .map((each) => ({
      host: each.ip,
      port: each.port ?? target.port,
      pod: podAt(each.ip, namespaceOf(destination.service), evidence),
    }));
}

function receiverOf({ pod, port }: Landing): Link["receiver"] {
  if (!pod) return "outside";
  refuseUnmodelledProxies(pod);
  return isGateway(pod) ? "gateway" : hasSidecar(pod) && !inboundBypass(pod, port) ? "sidecar" : "application";
}

function speaksHttp2(
  { typed_extension_protocol_options: options = {}, http2_protocol_options }: Cluster,
  request: Request,
): boolean {
  const http = unpack(Object.values(options)[0], "envoy.extensions.upstreams.http.v3.HttpProtocolOptions");
  if (http?.use_downstream_protocol_config) return request.http2;
  return (http?.explicit_http_config?.http2_protocol_options ?? http2_protocol_options) !== undefined;
}

/** What the branch puts on the wire, inside `tls` if it starts any. */
export function sentOver(
  { hop, leg, call, senders: [sender] }: Branch,
  tls: Place<UpstreamTls> | undefined,
  evidence: Evidence,
): Pick<Arrival, "tls" | "request"> {
  if (!hop) return sentBy(call.target);
  const { forwarded, isHttp, filters } = hop.trace;
  const request =
    forwarded.request && isHttp && leg?.cluster
      ? { ...forwarded.request, http2: speaksHttp2(leg.cluster.value, forwarded.request) }
      : forwarded.request;
  if (!tls) return { ...forwarded, request };
  // A stock sidecar's ALPN filter tells the other end which HTTP it speaks.
  const tellsProtocol = isMutual(tls) && filters.some(({ type }) => ALPN_FILTER.test(type));
  const alpn = tellsProtocol
    ? [request?.http2 ? "istio-h2" : "istio-http/1.1", "istio"]
    : (tls.value.common_tls_context?.alpn_protocols ?? []);
  const hello = { sni: tls.value.sni, alpn, principals: sender && isMutual(tls) ? [identityOf(sender, evidence)] : [] };
  return { tls: [hello, ...forwarded.tls], request };
}

export const linksOf = derived((branch: Branch, evidence): Link[] => {
  const { call, leg, senders } = branch;
  if (leg?.unknown) throw leg.unknown;
  const landings = (leg?.ending ? [] : landingsOf(branch, evidence)).map((landing) => ({
    ...landing,
    receiver: receiverOf(landing),
    tls: leg?.cluster && upstreamTlsOf(leg.cluster, landing.endpoint),
  }));
  const groups = groupBy(landings, ({ receiver, port, tls }) => [receiver, port, tls?.path].join(" "));
  return [...groups].map(([key, group]) => {
    const [{ receiver, port, tls }] = group;
    const all = unique(group.flatMap(({ pod }) => pod ?? []));
    const read = all.filter((pod) => isRead(pod, call));
    const pods = samplePods(read.length > 0 ? read : all, call.maxPods);
    const sent = { ...sentOver(branch, tls, evidence), port, sourceIp: senders[0]?.status.ips[0] };
    const visits = pods.map((pod) => ({ pod, arrival: { ...sent, ip: group.find((each) => each.pod === pod)?.host } }));
    return {
      scope: `${branch.scope}${key}/`,
      call,
      branch,
      receiver,
      port,
      visits,
      pods,
      hosts: group.map(({ host }) => host),
      tls,
    };
  });
});

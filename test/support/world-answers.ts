import { fromBinary, fromJson, toBinary } from "@bufbuild/protobuf";
import { Destination, DestinationProfileSchema, UpdateSchema } from "../../schema/generated/destination_pb.js";
import { ServerSchema } from "../../schema/generated/inbound_pb.js";
import { OutboundPolicySchema, TrafficSpecSchema } from "../../schema/generated/outbound_pb.js";
import { gap, observed } from "../../src/evidence/observation.js";
import { fqdn, type World } from "./world-objects.js";

// How the constructed world answers. Nothing here uses src/mesh, so a mistake in a model is not copied.

export const TENANT_NAMESPACES = ["shop", "store"];

/** What Kubernetes' own controller writes for a Service with a selector. */
function sliceOf(world: World, { metadata: { name, namespace }, spec }) {
  const pods = world
    .all("Pod", namespace)
    .filter(({ metadata }) => Object.entries(spec.selector).every(([key, value]) => metadata.labels[key] === value));
  const ports = spec.ports.flatMap(({ name: portName, targetPort }) => {
    const declared = pods[0]?.spec.containers[0].ports.find((each) => each.name === targetPort);
    const port = typeof targetPort === "number" ? targetPort : declared?.containerPort;
    return port ? [{ name: portName, port }] : [];
  });
  const endpoints = pods.map((pod) => ({
    addresses: [pod.status.podIPs[0].ip],
    conditions: { ready: pod.status.conditions[0].status === "True" },
    nodeName: pod.spec.nodeName,
    hostname: pod.spec.subdomain === name ? pod.metadata.name : undefined,
    targetRef: { kind: "Pod", namespace, name: pod.metadata.name },
  }));
  const metadata = { name, namespace, labels: { "kubernetes.io/service-name": name } };
  return { apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", metadata, addressType: "IPv4", endpoints, ports };
}

function objectsOf(world: World) {
  const written = world.all("EndpointSlice").map(({ metadata }) => metadata.labels["kubernetes.io/service-name"]);
  const selecting = world
    .all("Service")
    .filter(({ spec, metadata }) => spec.selector && !written.includes(metadata.name));
  const namespaces = new Set(world.objects.map(({ metadata }) => metadata.namespace));
  return [
    ...world.objects,
    ...selecting.map((service) => sliceOf(world, service)),
    ...[...namespaces].map((name) => ({
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name, ...world.namespaces.get(name) },
    })),
  ];
}

export function kubeAnswer(world: World, pathAndQuery: string) {
  const [path, search] = pathAndQuery.split("?");
  const [, group = "", namespace, plural, name, subresource] =
    /^\/(?:api|apis\/([^/]+))\/[^/]+(?:\/namespaces\/([^/]+)(?=\/))?\/([^/]+)(?:\/([^/]+))?(\/log)?$/.exec(path);
  if (!world.isOperator && !TENANT_NAMESPACES.includes(namespace)) return gap("denied", "forbidden");
  if (subresource) return observed((world.logs.get(name) ?? []).join("\n"));
  const [field, wanted] = new URLSearchParams(search).get("fieldSelector")?.split("=") ?? [];
  const [, label, ...values] =
    /^(\S+?)(?:=(.*)| in \((.*)\))$/.exec(new URLSearchParams(search).get("labelSelector") ?? "") ?? [];
  const items = objectsOf(world).filter(
    ({ apiVersion, kind, metadata, status }) =>
      `${kind.toLowerCase().replace(/(?<![aeiou])y$/, "ie")}s` === plural &&
      apiVersion.startsWith(group) &&
      (!namespace || metadata.namespace === namespace) &&
      (!label || (values[0] ?? values[1]).split(",").includes(metadata.labels?.[label])) &&
      (!field || wanted === (field === "metadata.name" ? metadata.name : status.podIPs[0].ip)),
  );
  if (name) return observed(items.find(({ metadata }) => metadata.name === name) ?? null);
  return observed({ apiVersion: "v1", kind: "List", items: structuredClone(items) });
}

const stream = (schema, json) =>
  observed({ frames: [Buffer.from(toBinary(schema, fromJson(schema, json))).toString("base64")] });
const ended = (code: string) => observed({ frames: [], end: { code, message: "" } });
const ipv4 = (ip: string) => ip.split(".").reduce((value, octet) => value * 256 + Number(octet), 0);
const endpoint = (pod: string, ip: string, port = 8080) => ({
  addr: { ip: { ipv4: ipv4(ip) }, port },
  metricLabels: { pod },
});

function get(world: World, authority: string) {
  const [, name, namespace] = /^([^.]+)\.([^.]+)\.svc\.cluster\.local:\d+$/.exec(authority) ?? [];
  const service = world.all("Service", namespace).find(({ metadata }) => metadata.name === name);
  const given = world.gets.get(authority);
  if (given && "code" in given) return ended(given.code);
  if (!name || service?.spec.externalName) return ended("InvalidArgument");
  if (!service) return ended("NotFound");
  const { endpoints, ports } = sliceOf(world, service);
  const addrs = given
    ? Object.entries(given.pods).map(([pod, ip]) => endpoint(pod, ip))
    : endpoints
        .filter(({ conditions }) => conditions.ready && ports.length > 0)
        .map(({ targetRef, addresses }) => endpoint(targetRef.name, addresses[0], ports[0].port));
  return addrs.length > 0 ? stream(UpdateSchema, { add: { addrs } }) : observed({ frames: [] });
}

function getProfile(world: World, authority: string) {
  const [ip] = authority.split(":");
  const pod = world.all("Pod").find(({ status }) => status.podIPs[0].ip === ip);
  return stream(DestinationProfileSchema, {
    retryBudget: { retryRatio: 0.2, minRetriesPerSecond: 10, ttl: "10s" },
    ...(pod && { endpoint: endpoint(pod.metadata.name, ip) }),
  });
}

const MATCH_ALL = [{ path: { prefix: "/" } }];

function outbound(world: World, { ip, port }) {
  const service = world.all("Service").find(({ spec }) => spec.clusterIP && ipv4(spec.clusterIP) === ip.ip.value);
  const path = `${fqdn(service.metadata.name, service.metadata.namespace)}:${port}`;
  const backends = { firstAvailable: { backends: [{ backend: { balancer: { discovery: { dst: { path } } } } }] } };
  const http1 = { routes: [{ metadata: { default: "http" }, rules: [{ matches: MATCH_ALL, backends }] }] };
  const opaque = { routes: [{ metadata: { default: "opaq" }, rules: [{ backends }] }] };
  return stream(OutboundPolicySchema, { protocol: { detect: { http1, opaque } } });
}

const OPEN_PORT = {
  labels: { kind: "default", name: "all-unauthenticated" },
  authorizations: [{ networks: [{ net: { ip: { ipv4: 0 } } }], authentication: { unauthenticated: {} } }],
  protocol: { detect: { httpRoutes: [{ metadata: { default: "default" }, rules: [{ matches: MATCH_ALL }] }] } },
};

export function streamAnswer(world: World, { method, message }) {
  if (method.endsWith("/Certify")) return ended("InvalidArgument");
  if (method.endsWith("/GetPort")) return stream(ServerSchema, OPEN_PORT);
  if (method.includes("OutboundPolicies")) return outbound(world, fromBinary(TrafficSpecSchema, message).target.value);
  const { path } = fromBinary(Destination.method.get.input, message);
  return method.endsWith("/Get") ? get(world, path) : getProfile(world, path);
}

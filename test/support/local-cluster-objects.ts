import type { Container, KubeObject, Pod, Workload } from "../../src/evidence/kube-objects.js";
import type { InstallValues } from "../../src/evidence/linkerd/objects.js";
import type { DeliveryFailure } from "../../src/evidence/linkerd/proxy-log.js";

// Turns what a recording kept back into what the API server sent, with a secret wherever real objects hold them.

export const SECRET = "s3cr3t";

function container({ name, image, ports, settings, httpProbes }: Container) {
  const [livenessProbe, readinessProbe, startupProbe] = httpProbes.map((httpGet) => ({ httpGet }));
  const pairs = Object.entries(settings);
  const isInit = name === "linkerd-init";
  return {
    name,
    image,
    ports,
    args: [`--password=${SECRET}`, ...(isInit ? pairs.flat() : [])],
    env: [["DB_PASSWORD", SECRET], ...(isInit ? [] : pairs)].map(([name, value]) => ({ name, value })),
    livenessProbe,
    readinessProbe,
    startupProbe,
  };
}

function pod({ spec, status }: Pod) {
  return {
    spec: { ...spec, containers: spec.containers.map(container) },
    status: {
      phase: status.phase,
      conditions: status.conditions,
      podIPs: status.ips.map((ip) => ({ ip })),
      containerStatuses: status.containers.map(({ reason, ...rest }) => ({
        ...rest,
        state: reason ? { waiting: { reason } } : { running: {} },
      })),
    },
  };
}

function workload({ spec: { templateLabels: labels, templateAnnotations: annotations, ...spec } }: Workload) {
  return { spec: { ...spec, template: { metadata: { labels, annotations } } } };
}

export function apiObject(kept: KubeObject) {
  const annotations = { ...kept.metadata.annotations, "kubectl.kubernetes.io/last-applied-configuration": SECRET };
  return {
    ...kept,
    metadata: { ...kept.metadata, annotations },
    ...(kept.kind === "Pod" && pod(kept as Pod)),
    ...(/^(apps|batch)\//.test(kept.apiVersion) && workload(kept as Workload)),
  };
}

/** The items of a built-in list do not repeat their kind, and those of a custom resource do. */
export function apiList(kept: KubeObject[]) {
  const { apiVersion = "v1", kind = "" } = kept[0] ?? {};
  const isBuiltIn = !/linkerd|gateway/.test(apiVersion);
  const items = kept.map((item) => ({
    ...apiObject(item),
    ...(isBuiltIn && { apiVersion: undefined, kind: undefined }),
  }));
  return { apiVersion, kind: `${kind}List`, items };
}

export function apiConfigMap(kept: InstallValues | string) {
  const head = { apiVersion: "v1", kind: "ConfigMap" };
  if (typeof kept === "string") return { ...head, data: { "ca-bundle.crt": kept } };
  const { defaultInboundPolicy, opaquePorts, probeNetworks, issuerScheme, egressNamespace, ...rest } = kept;
  const values = {
    ...rest,
    proxy: { defaultInboundPolicy, opaquePorts },
    policyController: { probeNetworks },
    identity: { issuer: { scheme: issuerScheme } },
    egress: { globalEgressNetworkNamespace: egressNamespace },
    proxyInjector: { keyPEM: SECRET },
  };
  return { ...head, data: { values: JSON.stringify(values) } };
}

export function proxyLog(kept: DeliveryFailure[]): string {
  const causes = { refused: "Connection refused", timeout: "connect timed out", other: "connection closed" };
  return kept
    .map(({ at, cause, address }) => {
      const where = address ? `outbound: request failed error=endpoint ${address}` : "inbound: request failed";
      return `${at} INFO ${where}: ${causes[cause]} uri=/?token=${SECRET}\n`;
    })
    .join("");
}

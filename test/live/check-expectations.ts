import type { Scenario } from "./scenarios.js";

/** Incidents that `check` cannot see, by the kinds that docs/check.md lists. It must then find nothing at all. */
const UNSEEN = {
  "a denial or a limit that works as written": `
    linkerd/default-deny linkerd/egress-denied linkerd/grpc-denied linkerd/network-excludes-caller linkerd/opaque-denied
    linkerd/rate-limited istio/allow-nothing istio/allow-http-on-tcp istio/body-too-large istio/deny-rule
    istio/gateway-denies istio/gateway-shared-backend-denies istio/grpc-denied istio/mesh-wide-deny
    istio/namespace-wide-deny istio/patched-rbac istio/rate-limited istio/rate-limited-at-caller istio/rewrite-denied
    istio/wrong-api-key`,
  "a token that only the call shows": `
    istio/jwt-expired istio/jwt-missing istio/jwt-taken-by-gateway istio/jwt-wrong-claim istio/jwt-wrong-key`,
  "a host, port, path or protocol that nothing declares": `
    linkerd/grpc-no-route linkerd/http-on-grpc-port linkerd/inbound-no-route linkerd/route-after-profile
    linkerd/server-expects-tls linkerd/statefulset-pod-missing linkerd/undeclared-port istio/no-route
    istio/registry-only`,
  "a caller that the config leaves out": `
    linkerd/sp-unmeshed-caller istio/patch-removes-cluster istio/route-not-exported
    istio/service-not-exported istio/sidecar-scope istio/sidecar-skips-route istio/unmeshed-to-strict`,
  "a timeout that no call is meeting now": "linkerd/timeout-too-short",
};

/** The call is healthy, or its fault is of those kinds, and something else in its namespace is wrong. */
const BROKEN_BESIDE: Record<string, string> = {
  "linkerd/healthy-broken-neighbour": ".*/billing.*",
  "linkerd/healthy-ingress": "Service/.*",
  "istio/backend-denies-gateway": "Deployment/client",
  "istio/healthy-broken-neighbour": "EnvoyFilter/.*|VirtualService/.*",
  "istio/healthy-header-canary": "DestinationRule/web",
};

/** What else is true while the fault stands, and is reported beside it. */
const ALSO: Record<string, string> = {
  "istio/gateway-secret": "istio/endpoints-unreachable",
};

const unseen = new Set(Object.values(UNSEEN).flatMap((names) => names.trim().split(/\s+/)));

/** A regex for the culprit that some finding of `check` names, or undefined where it finds nothing. */
export function sweptCulprit({ mesh, name, culprit }: Pick<Scenario, "mesh" | "name" | "culprit">): string | undefined {
  return unseen.has(`${mesh}/${name}`) ? undefined : (BROKEN_BESIDE[`${mesh}/${name}`] ?? culprit);
}

/** Each way in which the reports on a scenario's namespaces fall short. */
export function sweepProblems(scenario: Pick<Scenario, "mesh" | "name" | "culprit">, reports): string[] {
  const wanted = sweptCulprit(scenario);
  const own = `${scenario.mesh}-${scenario.name}`;
  // A proxy is sent every namespace's config, so it can show the fault of a scenario that runs beside this one.
  const isNeighbours = ({ culprit: { namespace = "" } }) =>
    /^(istio|linkerd)-(?!system$|viz$)/.test(namespace) && !namespace.startsWith(own);
  const findings = reports.flatMap((report) => report.findings).filter((finding) => !isNeighbours(finding));
  const isWanted = ({ culprit }) =>
    wanted !== undefined && new RegExp(`^(?:${wanted})$`).test(`${culprit.kind}/${culprit.name}`);
  const unknowns = reports.flatMap((report) => report.unknowns);
  return [
    ...(wanted && !findings.some(isWanted) ? [`no finding names ${wanted}`] : []),
    ...findings
      .filter((finding) => !isWanted(finding) && finding.rule !== ALSO[`${scenario.mesh}/${scenario.name}`])
      .map(({ rule, culprit, message }) => `also ${rule} on ${culprit.kind}/${culprit.name}: ${message}`),
    // A broken control plane leaves things unknown. Nothing else should.
    ...unknowns.flatMap(({ what, why }) =>
      findings.length === 0 || what.startsWith("bug") ? [`unknown ${what}: ${why}`] : [],
    ),
  ];
}

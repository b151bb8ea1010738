import {
  all,
  certificate,
  component,
  cutOff,
  deploy,
  fault,
  installed,
  issuerDaysLeft,
  operator,
  trustBundle,
  workload,
} from "../../support/world.js";
import { CURRENT, EXPIRED, EXPIRING, OTHER } from "../../support/world-anchors.js";
import { error, healthy, type RuleCases, under, warning } from "../../support/world-cases.js";

const ROOTS = 'ConfigMap/linkerd-identity-trust-roots data["ca-bundle.crt"]';
const ISSUER = 'Secret/linkerd-identity-issuer data["crt.pem"]';
const trusting = (anchors: string) => all(deploy("client", { anchors }), deploy("web", { anchors }));
const rotated = installed({ identity: { issuer: { scheme: "kubernetes.io/tls" } } });
const identityDown = all(operator, component("identity", { pods: [] }));

export const IDENTITY: RuleCases = {
  "anchor-expiry": [
    error("the pods' only root has expired", ROOTS, trusting(EXPIRED)),
    warning("the bundle ends within weeks", ROOTS, operator, trusting(EXPIRING), trustBundle(EXPIRING)),
    healthy("a newer root stands beside an expired one", trusting(`${EXPIRED}\n${CURRENT}`)),
  ],
  "anchors-mismatch": [
    error("the caller is off the bundle", "Deployment/client", operator, deploy("client", { anchors: OTHER })),
    error(
      "a tenant's cut-off server has other roots",
      "Deployment/web",
      deploy("web", { anchors: OTHER }),
      cutOff("web-0"),
    ),
    warning(
      "the caller only lacks a new root",
      "Deployment/client",
      operator,
      trustBundle(CURRENT, OTHER),
      deploy("web", { anchors: `${CURRENT}\n${OTHER}` }),
    ),
    healthy("a pod still has a retired root too", operator, deploy("client", { anchors: `${OTHER}\n${CURRENT}` })),
  ],
  "issuer-expiry": [
    error(
      "it has expired",
      ISSUER,
      operator,
      issuerDaysLeft(-1),
      certificate("client-0", -24),
      certificate("web-0", -24),
    ),
    warning("it has a week", ISSUER, operator, issuerDaysLeft(7)),
    warning(
      "cert-manager is late",
      'Secret/linkerd-identity-issuer data["tls.crt"]',
      operator,
      rotated,
      issuerDaysLeft(0.1),
    ),
    healthy("cert-manager has a day", operator, rotated, issuerDaysLeft(1)),
  ],
  "identity-down": [
    warning("the proxies still have certificates", "Deployment/linkerd-identity", identityDown),
    warning(
      "it refuses connections",
      "Deployment/linkerd-identity",
      operator,
      fault(/Certify/, "unreachable", { peer: "refused" }),
    ),
    error("a certificate has run out", "Deployment/linkerd-identity", identityDown, certificate("web-0", -1)),
    healthy("one of two is ready", operator, component("identity", { pods: [{}, { ready: false }] })),
  ],
  "proxy-certificate-expiry": [
    error("it has expired", "Deployment/web", certificate("web-0", -1)),
    error("the workload is the target", "Deployment/client", certificate("client-0", -1), workload("client")),
    warning("it is overdue", "Deployment/web", certificate("web-0", 2)),
    healthy("it is about to be renewed", certificate("web-0", 7)),
  ],
  "proxy-uncertified": [
    error("the only pod waits", "Deployment/web", deploy("web", { ready: false })),
    under(
      "identity-down",
      error(
        "the pod is seconds old, and nothing can certify it",
        "Deployment/web",
        identityDown,
        deploy("web", { ready: false, age: 3 }),
      ),
    ),
    warning("another serves", "Deployment/web", deploy("web", { pods: [{}, { ready: false }] })),
    healthy("the pod is seconds old", deploy("web", { pods: [{}, { ready: false, age: 3 }] })),
  ],
  "version-skew": [
    warning("a proxy is two releases behind", "Deployment/web", operator, deploy("web", { version: "edge-25.4.4" })),
    warning(
      "the proxy is ahead",
      "Deployment/web",
      operator,
      installed({ linkerdVersion: "edge-25.10.7" }),
      deploy("client", { version: "edge-25.10.7" }),
    ),
    healthy("it is one behind", operator, deploy("web", { version: "edge-25.10.7" })),
  ],
};

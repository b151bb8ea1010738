import { toUnknown } from "../diagnosis/obstacles.js";
import type { Report, Unknown } from "../diagnosis/report.js";
import { attempt, NotChecked, together } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import { PORTS } from "../evidence/linkerd/apis.js";
import type { Credentials } from "../evidence/linkerd/identity-certify.js";
import type { IdentityQuestion } from "../evidence/linkerd/identity-question.js";
import { trustRoots } from "../evidence/linkerd/resources.js";
import type { Peer } from "../evidence/query.js";
import { peerOf } from "../mesh/kube/pods.js";
import { readyReplicas } from "../mesh/linkerd/control-plane.js";
import type { Install } from "../mesh/linkerd/install.js";
import { uniqueBy } from "../support/collections.js";
import { Unmodelled } from "../support/errors.js";
import { type Certification, certify, checkIssuer } from "./identity-certify.js";
import { identityToCertify } from "./identity-name.js";
import { type IdentitySubjects, identitySubjects } from "./identity-subjects.js";
import { type IdentitySurvey, surveyed } from "./identity-survey.js";

type Parts = IdentitySurvey & { certification?: Certification };
export type IdentityView = Pick<Report, "schemaVersion" | "verdict" | "source"> & Parts;

export const NOTHING: Parts = {
  anchors: [],
  issuer: [],
  proxies: [],
  findings: [],
  unknowns: [],
  notChecked: [],
  notes: [],
};

function replicaToAsk(install: Install, evidence: Evidence): Peer {
  const replicas = attempt(() => readyReplicas(install, "identity", evidence));
  if (replicas.ok && replicas.value[0]) return peerOf(replicas.value[0], PORTS.identity);
  if (replicas.ok)
    throw new Unmodelled("certify", "no identity replica is ready to be asked", "Check deploy/linkerd-identity.");
  if (!(replicas.obstacle instanceof NotChecked)) throw replicas.obstacle;
  throw new Unmodelled(
    "certify",
    `you have no rights in namespace ${install.namespace}, so the identity service cannot be reached from here`,
    `From a pod, pass --identity linkerd-identity.${install.namespace}:${PORTS.identity}.`,
  );
}

function certified(
  asked: IdentityQuestion,
  subjects: IdentitySubjects | undefined,
  evidence: Evidence,
  credentials?: Credentials,
): Certification | undefined {
  const { address, certify: wanted } = asked;
  if (!wanted) return address ? checkIssuer({ address }, evidence) : undefined;
  const identity = identityToCertify(asked, wanted, subjects);
  const peer = subjects ? replicaToAsk(subjects.install, evidence) : { address: address ?? "" };
  const anchors = wanted.anchors ?? ((subjects && evidence.maybe(trustRoots(subjects.install.namespace))) || undefined);
  return certify(peer, identity, { ...wanted, anchors }, evidence, credentials);
}

export function concluded(parts: Parts, source: Report["source"]): IdentityView {
  const outcome = parts.certification?.outcome;
  const why = parts.certification?.checks.find(({ passed }) => passed === undefined)?.detail;
  const help = "Pass --trust-anchors FILE, with ca-bundle.crt from ConfigMap linkerd-identity-trust-roots.";
  const unverified: Unknown[] = why ? [{ what: "chain", why: `the chain is unverified: ${why}`, help }] : [];
  const unknowns = uniqueBy([...parts.unknowns, ...unverified], ({ what }) => what);
  const isUnhealthy =
    outcome === "refused" || outcome === "invalid" || parts.findings.some(({ severity }) => severity === "error");
  const verdict = isUnhealthy ? "unhealthy" : unknowns.length > 0 ? "unknown" : "healthy";
  return {
    schemaVersion: 1,
    verdict,
    source,
    ...parts,
    unknowns,
    notChecked: uniqueBy(parts.notChecked, ({ what }) => what),
  };
}

/** Pure. While a recording is being collected it throws Pending until every answer that it reads has arrived. */
export function identityView(
  asked: IdentityQuestion,
  source: Report["source"],
  evidence: Evidence,
  credentials?: Credentials,
): IdentityView {
  const found = asked.address ? undefined : identitySubjects(asked, evidence);
  if (found && !found.ok) return concluded({ ...NOTHING, unknowns: [toUnknown(found.obstacle)] }, source);
  const subjects = found?.value;
  const withoutKubernetes = {
    what: "proxies",
    why: "Kubernetes was not asked, so no proxy's certificate and no expiry of the anchors was read",
  };
  const [parts, certification] = together(
    (): Parts =>
      subjects ? surveyed(asked, subjects, source, evidence) : { ...NOTHING, notChecked: [withoutKubernetes] },
    () => attempt(() => certified(asked, subjects, evidence, credentials)),
  );
  const unknowns = certification.ok ? parts.unknowns : [toUnknown(certification.obstacle), ...parts.unknowns];
  return concluded({ ...parts, unknowns, certification: certification.ok ? certification.value : undefined }, source);
}

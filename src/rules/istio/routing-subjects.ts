import type { Evidence } from "../../evidence/evidence.js";
import type { ServiceEntry } from "../../evidence/istio/objects.js";
import type { Service } from "../../evidence/kube-objects.js";
import type { Branch } from "../../mesh/istio/branches.js";
import { hostOf } from "../../mesh/istio/call.js";
import { meshConfigOf } from "../../mesh/istio/control-plane.js";
import { type ClusterName, fullHost, isExportedTo, namespaceOf } from "../../mesh/istio/declared.js";
import { ruleHostOf, rulesInForce } from "../../mesh/istio/destination-rules.js";
import { type Hop, proxyName } from "../../mesh/istio/hops.js";
import {
  failsBehind,
  holdsHost,
  isBlackHoled,
  isPassedThrough,
  portsOf,
  registrantOf,
} from "../../mesh/istio/hosts.js";
import { routeOriginOf } from "../../mesh/istio/origin.js";
import {
  type Destined,
  destinationsOf,
  isForSidecars,
  namesHost,
  virtualServicesFor,
} from "../../mesh/istio/virtual-services.js";
import { fullName, type ObjectRef, refOf, shortName } from "../../mesh/kube/refs.js";
import { listOf } from "../../support/text.js";
import { anyOf, type Draft, expand, only } from "../rule.js";
import { hops, type ProxiedBranch, proxiedBranches } from "./subjects.js";
import { answers, deadBranch, seenFrom } from "./wording.js";

// Subjects of the rules about routes and the hosts that they lead to.

export type NamedBranch = ProxiedBranch & { name: ClusterName };

export const namedBranches = expand(proxiedBranches, (branch): NamedBranch[] =>
  branch.name ? [{ ...branch, name: branch.name }] : [],
);

/** A route that names a cluster which its proxy lacks. */
export const danglingBranches = only(namedBranches, ({ leg }) => leg.ending?.why === "no-cluster");

export const sidecarHops = only(hops, ({ role }) => role === "outbound");

/** Where the VirtualService behind a dangling branch names it. Undefined if it no longer does, and the proxy is behind. */
export function referrerOf(
  { hop, name, call }: NamedBranch,
  evidence: Evidence,
): { ref: ObjectRef; destination: NonNullable<Destined["destination"]> } | undefined {
  const ref = routeOriginOf(hop, evidence)?.ref;
  const object = ref && virtualServicesFor(call, evidence).find((each) => fullName(refOf(each)) === fullName(ref));
  if (!object || !ref) return undefined;
  const matching = destinationsOf(object).filter(
    ({ destination: { host = "", subset, port } = {} }) =>
      fullHost(host, object, call.install) === name.host &&
      subset === name.subset &&
      (port?.number ?? name.port) === name.port,
  );
  const found = matching.find(({ field }) => field.startsWith(ref.field ?? "")) ?? matching[0];
  return found?.destination && { ref: refOf(object, found.field), destination: found.destination };
}

/** A host that is declared with the wanted port, and that a proxy on the path has no cluster for. */
export interface HiddenHost extends ClusterName {
  scope: string;
  hop: Hop;
  registrant: Service | ServiceEntry;
  /** Absent where it is the dialled host itself. */
  branch?: Branch;
}

function hidden(at: Omit<HiddenHost, "registrant">, evidence: Evidence): HiddenHost[] {
  const registrant = holdsHost(at.hop, at) ? undefined : registrantOf(at.host, at.hop.call, evidence);
  return registrant && portsOf(registrant).includes(at.port) ? [{ ...at, registrant }] : [];
}

export const hiddenHosts = anyOf(
  expand(danglingBranches, (branch, evidence) =>
    hidden({ ...branch.name, scope: branch.scope, hop: branch.hop, branch }, evidence),
  ),
  expand(sidecarHops, (hop, evidence) =>
    isBlackHoled(hop) || isPassedThrough(hop)
      ? hidden({ scope: hop.scope, hop, host: hostOf(hop.call), port: hop.call.target.port }, evidence)
      : [],
  ),
);

export const HIDDEN_HOST_SYMPTOMS = [
  "istio/black-hole",
  "istio/cluster-missing",
  "istio/mtls-required",
  "istio/caller-no-identity",
];

/** What becomes of the call. Undefined where it is passed through and loses nothing that was configured for it. */
export function hiddenOutcome(
  { hop, host, branch }: HiddenHost,
  cause: string,
  evidence: Evidence,
): Pick<Draft, "message" | "effect" | "seenAs" | "causesErrors"> | undefined {
  const { call } = hop;
  if (branch) return deadBranch(branch, cause);
  if (isBlackHoled(hop)) {
    const ending = { status: hop.trace.ending?.status };
    return {
      message: `${cause}, so under REGISTRY_ONLY ${proxyName(hop)} ${answers(call, ending)}.`,
      effect: "fails",
      seenAs: seenFrom(hop, ending),
    };
  }
  const mesh = meshConfigOf(call.install, evidence);
  const lost = [
    ...virtualServicesFor(call, evidence).filter((service) => isForSidecars(service) && namesHost(service, host, call)),
    ...rulesInForce(host, hop.pod, call, evidence).filter(
      (rule) => rule.spec.trafficPolicy && ruleHostOf(rule, call) === host,
    ),
  ].filter((object) => isExportedTo(object, namespaceOf(hop.pod), mesh));
  const skipping = lost.length > 0 ? `, skipping ${listOf(lost.map((object) => shortName(refOf(object))))}` : "";
  const message = `${cause}, so the call is passed through without mTLS${skipping}.`;
  if (lost.length > 0) return { message, effect: "inert" };
  return failsBehind(hop, evidence) ? { message, effect: "later", causesErrors: true } : undefined;
}

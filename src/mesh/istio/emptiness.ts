import { optional } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Labels, Service } from "../../evidence/kube-objects.js";
import { type Emptiness, whyEmpty } from "../kube/emptiness.js";
import type { SliceAddress } from "../kube/endpoints.js";
import { namesOf } from "../kube/refs.js";
import { selects } from "../kube/selectors.js";
import { hasSelector, isHeadless, servicePort } from "../kube/services.js";
import { addressesOf, type Branch, goesAsDialled, serviceOf } from "./branches.js";
import { subsetOf } from "./destination-rules.js";
import { podsMeantBy } from "./ends.js";
import { linksOf } from "./links.js";

/** The addresses that Kubernetes lists for a branch, narrowed to its subset. */
export function subsetAddresses(branch: Branch, evidence: Evidence): SliceAddress[] {
  const addresses = addressesOf(branch, evidence);
  if (!branch.name?.subset) return addresses;
  const names = namesOf(podsMeantBy(branch, evidence));
  return addresses.filter(({ target }) => names.includes(target?.name ?? ""));
}

function hasNowhereToGo(branch: Branch, evidence: Evidence): boolean {
  if (!goesAsDialled(branch)) return branch.leg?.ending?.why === "no-endpoints" && branch.leg.endpoints?.length === 0;
  const behind = serviceOf(branch, evidence);
  const isDeclared = behind && (isHeadless(behind.service) || servicePort(behind.service, behind.port));
  return Boolean(isDeclared) && linksOf(branch, evidence).length === 0;
}

/** Why Kubernetes has no endpoint for a branch that has none. "subset" where only the subset's labels are at fault. */
export const emptinessOf = derived((branch: Branch, evidence): Emptiness | { why: "subset" } | undefined => {
  const service = hasNowhereToGo(branch, evidence) ? serviceOf(branch, evidence)?.service : undefined;
  if (!service) return undefined;
  const { destination } = branch.call;
  const hostname = destination.type === "headless" && goesAsDialled(branch) ? destination.hostname : undefined;
  const whole = whyEmpty(service, addressesOf(branch, evidence), hostname, evidence);
  const labels = subsetOf(branch, evidence)?.subset.labels;
  return labels && hasSelector(service) && whole?.why !== "selector"
    ? whySubsetEmpty(service, labels, subsetAddresses(branch, evidence), evidence)
    : whole;
});

/** `addresses` are those of the pods that have the subset's labels. */
export function whySubsetEmpty(
  service: Service,
  labels: Labels,
  addresses: readonly SliceAddress[],
  evidence: Evidence,
): Emptiness | { why: "subset" } | undefined {
  const selector = { ...labels, ...service.spec.selector };
  if (!selects({ matchLabels: labels }, selector)) return { why: "subset" };
  const part = whyEmpty({ ...service, spec: { ...service.spec, selector } }, addresses, undefined, evidence);
  return part?.why === "selector" ? { why: "subset" } : part && { ...part, service };
}

/** With no call named, a workload that was scaled to zero may be just what was meant. */
export function isIdle(branch: Branch, evidence: Evidence): boolean {
  return branch.call.origin !== "named" && optional(() => emptinessOf(branch, evidence))?.why === "scaled-to-zero";
}

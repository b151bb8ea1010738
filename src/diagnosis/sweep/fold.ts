import { fullName, shortName } from "../../mesh/kube/refs.js";
import { groupBy, sum, unique } from "../../support/collections.js";
import type { Inventory } from "../examination.js";
import type { Finding } from "../report.js";

/** Past this many, objects that are found wanting in the very same words share a cause, such as a controller that is behind. */
const MOST_APART = 5;

const SOME_PODS = /\bpod \S+|all \d+ pods|\d+ of \d+ pods \([^)]*\)/g;

/** A message without the workload and the pods that it is about. */
const faultIn = ({ message, culprit }: Finding): string =>
  message.replaceAll(shortName(culprit), "").replace(SOME_PODS, "");

function causesOf(
  findings: readonly Finding[],
  { podCounts }: Inventory,
  ofProxies: ReadonlySet<string>,
): [Finding, ...Finding[]][] {
  const wordsOf = ({ rule, severity, help, evidence }: Finding): string =>
    JSON.stringify([rule, severity, help, evidence]);
  const alike = groupBy(findings, wordsOf);
  const causeOf = (finding: Finding): string => {
    const { rule, severity, help, culprit, rejection } = finding;
    // A fault of the proxies themselves, such as an old version, is one cause however many workloads it is found in.
    if (ofProxies.has(rule) && podCounts.has(fullName(culprit)))
      return JSON.stringify([rule, severity, help, rejection?.text ?? faultIn(finding)]);
    const isCommon = finding.evidence.length > 0 && (alike.get(wordsOf(finding))?.length ?? 0) > MOST_APART;
    return isCommon ? wordsOf(finding) : JSON.stringify([rule, culprit]);
  };
  return [...groupBy(findings, causeOf).values()];
}

const family = (finding: Finding): Finding[] => [finding, ...finding.explains.flatMap(family)];

/** One finding for each cause, with what it affects. It runs after --ignore, which goes by culprit. */
export function folded(findings: readonly Finding[], inventory: Inventory, ofProxies: ReadonlySet<string>): Finding[] {
  const { podCounts, owners } = inventory;
  return causesOf(findings, inventory, ofProxies).map((group) => {
    const members = group.flatMap(family);
    const services = unique(members.flatMap(({ affects }) => affects?.services ?? []));
    const rejecting = unique(members.flatMap(({ rejection }) => rejection?.proxies ?? []));
    const workloads = unique([
      ...members.map(({ culprit }) => fullName(culprit)).filter((name) => podCounts.has(name)),
      ...rejecting.flatMap((proxy) => owners.get(proxy) ?? []),
    ]);
    const pods = Math.max(rejecting.length, sum(workloads.map((name) => podCounts.get(name) ?? 0)));
    const [first] = group;
    return {
      ...first,
      rejection: first.rejection && {
        ...first.rejection,
        proxies: rejecting.length > 0 ? rejecting.sort() : undefined,
      },
      explains: folded(
        group.flatMap(({ explains }) => explains),
        inventory,
        ofProxies,
      ),
      affects: { culprits: unique(group.map(({ culprit }) => fullName(culprit))), services, workloads, pods },
    };
  });
}

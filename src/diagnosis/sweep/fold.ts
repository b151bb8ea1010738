import { fullName } from "../../mesh/kube/refs.js";
import { groupBy, sum, unique } from "../../support/collections.js";
import type { Inventory } from "../examination.js";
import type { Finding } from "../report.js";

/** A fault of the proxies themselves, such as an old version, is one cause however many workloads it is found in. */
function causeOf(finding: Finding, { podCounts }: Inventory, ofProxies: ReadonlySet<string>): string {
  const { rule, severity, help, culprit, rejection } = finding;
  const isShared = ofProxies.has(rule) && podCounts.has(fullName(culprit));
  return JSON.stringify(isShared ? [rule, severity, help, rejection?.text] : [rule, culprit]);
}

const family = (finding: Finding): Finding[] => [finding, ...finding.explains.flatMap(family)];

/** One finding for each cause, with what it affects. It runs after --ignore, which goes by culprit. */
export function folded(findings: readonly Finding[], inventory: Inventory, ofProxies: ReadonlySet<string>): Finding[] {
  const { podCounts } = inventory;
  return [...groupBy(findings, (finding) => causeOf(finding, inventory, ofProxies)).values()].map((group) => {
    const members = group.flatMap(family);
    const services = unique(members.flatMap(({ affects }) => affects?.services ?? []));
    const workloads = unique(members.map(({ culprit }) => fullName(culprit))).filter((name) => podCounts.has(name));
    const rejecting = unique(members.flatMap(({ rejection }) => rejection?.proxies ?? []));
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
      affects: { services, workloads, pods },
    };
  });
}

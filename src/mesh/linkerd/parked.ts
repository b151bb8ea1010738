import { together } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Service } from "../../evidence/kube-objects.js";
import { list } from "../../evidence/kube-queries.js";
import { PROFILES } from "../../evidence/linkerd/resources.js";
import { groupBy } from "../../support/collections.js";
import { selectedPods, servicesIn } from "../kube/services.js";
import { routesIn } from "./route-objects.js";

const unweighted = derived(([service]: Service[], evidence): Set<string> => {
  const namespace = service?.metadata.namespace ?? "";
  const [routes, profiles] = together(
    () => routesIn([namespace], evidence),
    () => evidence.need(list(PROFILES, namespace)),
  );
  const legs = [
    ...routes.flatMap(({ spec }) => (spec.rules ?? []).flatMap(({ backendRefs = [] }) => backendRefs)),
    ...profiles.flatMap(({ spec }) =>
      (spec.dstOverrides ?? []).map(({ authority = "", weight }) => ({ name: authority.split(".")[0] ?? "", weight })),
    ),
  ];
  const byName = groupBy(legs, ({ name }) => name);
  return new Set(
    [...byName].flatMap(([name, uses]) => (uses.every(({ weight }) => /^0m?$/.test(String(weight))) ? [name] : [])),
  );
});

/** A canary between releases: it has no pods, and every split that names it gives it no weight. */
export function isParked(service: Service, evidence: Evidence): boolean {
  const { namespace, name } = service.metadata;
  return (
    selectedPods(service, evidence).length === 0 && unweighted(servicesIn(namespace, evidence), evidence).has(name)
  );
}

import type { Evidence } from "../../evidence/evidence.js";
import type { KubeObject, Labels } from "../../evidence/kube-objects.js";
import { ALL_NAMESPACES } from "../../evidence/kube-queries.js";
import { rootNamespaceOf } from "../../mesh/istio/control-plane.js";
import { namespaceOf, type Vantage } from "../../mesh/istio/declared.js";
import { membersWith, nearMiss } from "../../mesh/istio/inventory/members.js";
import { refuseOtherClusters } from "../../mesh/istio/inventory/sight.js";
import { fullName, refOf, shortName } from "../../mesh/kube/refs.js";
import { formatLabels } from "../../mesh/kube/selectors.js";
import { unique } from "../../support/collections.js";
import type { Draft } from "../rule.js";
import { fromKubernetes } from "../wording.js";
import type { Judged } from "./object-subjects.js";

/** The parts of a finding about a selector that selects nothing in `namespace`. Undefined where it selects something. */
export function straySelector(
  labels: Labels,
  namespace: string,
  vantage: Vantage,
  evidence: Evidence,
): Pick<Draft, "evidence" | "help" | "restsOnAbsence"> | undefined {
  if (Object.keys(labels).length === 0) return undefined;
  const [own = namespace] = vantage.namespaces;
  if (unique([own, namespace]).some((each) => membersWith(labels, each, evidence).length > 0)) return undefined;
  const near = nearMiss(labels, own, evidence);
  if (!near) refuseOtherClusters(vantage, evidence);
  const theirs = Object.entries(near?.metadata.labels ?? {}).filter(
    ([key, value]) => key in labels || Object.values(labels).includes(value),
  );
  const closest = near
    ? `The closest is ${formatLabels(Object.fromEntries(theirs))}, on ${shortName(refOf(near))}. `
    : "";
  return {
    restsOnAbsence: true,
    evidence: [
      fromKubernetes(
        `no pod or workload${namespace === ALL_NAMESPACES ? "" : ` in ${namespace}`} has ${formatLabels(labels)}`,
      ),
    ],
    help: `${closest}Give the selector the labels of the pods, or remove the object.`,
  };
}

/** Where the selector of a policy, a filter or a plugin looks: from the root namespace, everywhere. */
export function rangeOf({ object, vantage }: Judged<KubeObject>, evidence: Evidence): string {
  return namespaceOf(object) === rootNamespaceOf(vantage.install, evidence) ? ALL_NAMESPACES : namespaceOf(object);
}

export function selectingNothing(
  { object, vantage }: Judged<KubeObject>,
  field: string,
  labels: Labels | undefined,
  range: string,
  evidence: Evidence,
): Draft[] {
  const stray = straySelector(labels ?? {}, range, vantage, evidence);
  const message = `${fullName(refOf(object))} has no effect: its selector selects no pod${range === ALL_NAMESPACES ? "" : ` in ${range}`}.`;
  return stray ? [{ ...stray, culprit: refOf(object, field), effect: "inert", message }] : [];
}

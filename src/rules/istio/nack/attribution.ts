import { fullName, type ObjectRef, shortName } from "../../../mesh/kube/refs.js";
import { listOf } from "../../../support/text.js";
import type { Draft, EvidenceLine } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import type { Sighting } from "./causes.js";

const placeOf = (ref: ObjectRef): string => `${shortName(ref)}${ref.field ? `, ${ref.field}` : ""}`;

/** The part of a finding that says which object is behind a rejection, or why none is named. */
export function attribution({
  scene,
  blame,
  end,
}: Sighting): Pick<Draft, "culprit" | "alternatives" | "help" | "kubectl"> & { line: EvidenceLine } {
  const { suspects, others, how, fault } = blame;
  const [first, ...rest] = suspects.map(({ ref }) => ref);
  const [hidden] = scene.hidden;
  if (!first)
    return {
      culprit: end.owner,
      alternatives: others,
      line: fromKubernetes(
        hidden
          ? `no object that you may read accounts for it, and EnvoyFilters in ${hidden}, which you may not read, reach this proxy too`
          : "no patch or object could be tied to the text",
      ),
      help: hidden
        ? `The workload itself is not at fault. Give Envoy's words to whoever runs ${hidden}.`
        : "The workload itself may not be at fault. Look in the mesh config, and in the pod's annotations, for what Envoy's words name.",
      kubectl: ["logs", scene.signs.pod.metadata.name, "-c", "istio-proxy"],
    };
  return {
    culprit: first,
    alternatives: [...rest, ...others],
    line: fromKubernetes(
      rest.length > 0
        ? `it is one of ${listOf([first, ...rest].map(placeOf).map((each) => `(${each})`))}: ${how}, and Envoy's words do not tell them apart`
        : `${fullName(first)} is behind it: ${how}${fault ? ` (${fault.problem})` : ""}`,
    ),
    help:
      rest.length > 0
        ? "Take out one at a time, starting with this, the last to change."
        : (fault?.help ?? "Correct it, or take it out."),
  };
}

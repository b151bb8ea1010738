import { optional } from "../../../evidence/attempt.js";
import { formatPath } from "../../../evidence/envoy/messages.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { dumpOf, type Hop } from "../../../mesh/istio/hops.js";
import { changedAt } from "../../../mesh/istio/nack/declared.js";
import { patchesAt } from "../../../mesh/istio/patches/behind.js";
import { footprintOf, whyIgnored } from "../../../mesh/istio/patches/footprint.js";
import { type Idle, idlePatches, unknownFieldIn } from "../../../mesh/istio/patches/idle.js";
import { CONTEXTS, closestTo } from "../../../mesh/istio/patches/meant.js";
import { type Patch, patchesIn, patchRef, valueRef } from "../../../mesh/istio/patches/patch.js";
import { reachOf, typesOf } from "../../../mesh/istio/patches/reach.js";
import { rejectionsOf } from "../../../mesh/istio/rejections.js";
import { fullName, refOf, shortName } from "../../../mesh/kube/refs.js";
import { unique } from "../../../support/collections.js";
import { listOf } from "../../../support/text.js";
import { type Draft, defineRule } from "../../rule.js";
import { fromKubernetes, fromProxies } from "../../wording.js";
import { judgedFilters, judging } from "../object-subjects.js";
import { hops } from "../subjects.js";
import { theCall } from "../wording.js";

type Reason = Pick<Draft, "culprit" | "alternatives" | "evidence" | "help"> & { reason: string };

type Unconditional = Extract<Idle, { why: "ignored" | "unknown-field" }>;

function whateverItMatches(idle: Unconditional): Reason {
  const { patch } = idle;
  if (idle.why === "ignored")
    return {
      culprit: patchRef(patch, "patch"),
      reason: idle.reason,
      evidence: [fromKubernetes("istiod logs nothing and sets no status for such a patch")],
      help: "Use an operation that istiod has for this kind, with a match that names what it changes and a value of that type.",
    };
  return {
    culprit: valueRef(patch, idle.path),
    reason: `Envoy's API has no field ${formatPath(idle.path)}, so it is dropped`,
    evidence: [fromKubernetes("the validator only warns of an unknown field in a patch")],
    help: "Correct the field's name, or move it to the message that has it.",
  };
}

const subjectOf = ({ why, patch }: Idle): string =>
  `${why === "unknown-field" ? "Part of a" : "A"} patch of ${fullName(patchRef(patch))}`;

function ofPatch(patch: Patch): Draft[] {
  const [ignored, path] = [whyIgnored(patch), unknownFieldIn(patch.value)];
  const idle: Unconditional | undefined = ignored
    ? { patch, why: "ignored", reason: ignored }
    : path && { patch, why: "unknown-field", path };
  if (!idle) return [];
  const { reason, ...parts } = whateverItMatches(idle);
  return [{ ...parts, effect: "inert", message: `${subjectOf(idle)} has no effect: ${reason}.` }];
}

function explanation(idle: Idle, hop: Hop): Reason {
  const { patch } = idle;
  switch (idle.why) {
    case "missed": {
      const { field, wanted, candidates } = idle.miss;
      const closest = closestTo(idle.miss, hop);
      const names = unique([...(closest ? [closest] : []), ...candidates.flatMap((each) => each.names)]);
      return {
        culprit: patchRef(patch, `match.${field}`),
        reason: `it matches nothing, since the proxy has no ${field} ${wanted}`,
        evidence: [
          fromProxies(
            hop.pods,
            names.length > 0 ? `has ${listOf(names, 3)}` : `nothing that the rest of the match reaches has a ${field}`,
          ),
        ],
        help: closest
          ? `The closest that exists, and that this call passes, is ${closest}.`
          : "Correct that part of the match, or leave it out.",
      };
    }
    case "context":
      return {
        culprit: patchRef(patch, "match.context"),
        reason: `it matches nothing in ${patch.match.context}`,
        evidence: [fromProxies(hop.pods, "has what the rest of the match names on its outbound side only")],
        help: `Write ${CONTEXTS[hop.role]}.`,
      };
    case "ignored":
    case "unknown-field":
      return whateverItMatches(idle);
    case "too-early":
      return {
        culprit: refOf(patch.filter, "spec.priority"),
        alternatives: [patchRef(idle.other)],
        reason: `it is to stand beside what ${shortName(patchRef(idle.other))} adds, and is applied before that`,
        evidence: [fromProxies(hop.pods, `holds ${idle.other.value.name}, and not ${patch.value.name}`)],
        help: "Give it a higher priority than the other or, within one EnvoyFilter, put it after.",
      };
    case "overwritten": {
      const winner = valueRef(idle.by.patch, idle.by.from);
      return {
        culprit: valueRef(patch, idle.print.from),
        alternatives: [winner],
        reason: `${fullName(winner)} is applied after it, and overwrites ${formatPath(idle.print.from)}`,
        evidence: [fromProxies(hop.pods, `holds the value of ${shortName(winner)}, ${winner.field}`)],
        help: "Keep the field in one of them. Patches apply by priority, then the root namespace's first, then by age.",
      };
    }
  }
}

/** For this long after a change, what it depends on may still be on its way. */
const SETTLING_MS = 30_000;

function isPassing(idle: Idle, hop: Hop, evidence: Evidence): boolean {
  const { patch } = idle;
  if (idle.why === "ignored" || idle.why === "unknown-field") return false;
  // What it is meant to match may be stuck behind a rejection.
  const rejected = optional(() => rejectionsOf(hop.pod, hop.call.install, evidence)) ?? [];
  if (rejected.some(({ type }) => typesOf(patch).includes(type))) return true;
  if (evidence.now - changedAt(patch.filter) > SETTLING_MS) return false;
  const { resources } = dumpOf(hop.pod, evidence.later());
  if (idle.why === "missed") return reachOf(patch, resources).miss === undefined;
  const shown = (among: typeof resources): number => footprintOf(patch, among).filter(({ shows }) => shows).length;
  return shown(resources) > shown(hop.dump.resources);
}

export const patchUnused = defineRule({
  id: "istio/patch-unused",
  axis: "behavior",
  stage: "route",
  views: ["declared", "held"],
  page: {
    title: "An EnvoyFilter patch that was meant for the call has no effect",
    cause:
      "Part of its match names nothing that the proxy has, istiod has no such operation for its kind, its value has a field that Envoy's API lacks, or a patch that is aimed no more narrowly overwrites it. istiod reports none of these. A patch counts as meant for the call if it names the call's host or port, misses a name on the call's way by a slip, or is to stand beside a filter on a workload that it selects. One for another Service, proxy version or kind of proxy is left alone, and so is a REMOVE, which leaves the same config whether or not it matched. From the objects alone, every unknown field and every ignored operation is reported.",
    fix: "Copy the name from the proxy's config. An outbound virtual host is HOST:PORT with the full host and the Service's port, and an inbound listener is matched by the pod's port.",
  },
  subjects: hops,
  check(hop, evidence) {
    return idlePatches(patchesAt(hop, evidence), hop).flatMap((idle): Draft[] => {
      if (isPassing(idle, hop, evidence)) return [];
      const { reason, ...parts } = explanation(idle, hop);
      const [type] = typesOf(idle.patch);
      return [
        {
          ...parts,
          message: `${subjectOf(idle)} has no effect on ${theCall(hop.call)}: ${reason}.`,
          effect: "inert",
          stream: type === "ecds" ? "lds" : type,
        },
      ];
    });
  },
  alone: judging(judgedFilters, ({ object }) => patchesIn(object).flatMap(ofPatch)),
});

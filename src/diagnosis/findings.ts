import type { Status } from "../evidence/question.js";
import { ENVOY_GROUP } from "../mesh/envoy/config.js";
import { fullName, type ObjectRef } from "../mesh/kube/refs.js";
import { isFailure, statusName } from "../mesh/statuses.js";
import { type Draft, EFFECTS, type RuleInfo, STAGES } from "../rules/rule.js";
import { compareRanks, compareText, groupBy, unique, uniqueBy } from "../support/collections.js";
import { shellCommand } from "../support/text.js";
import type { Finding, Severity } from "./report.js";

/** What the wording and the order of findings depend on. */
export interface Asked {
  namesCall: boolean;
  status?: Status;
  /** Set when the user chose one, so that suggested commands go to the same cluster. */
  context?: string;
  /** Many calls are judged, so one fault of one object may be met, and worded, in many ways. */
  isSweep?: boolean;
}

/** Where a sweep met a finding. */
export interface Lead {
  /** For `diagnose`. */
  args: string[];
  /** By its full name. */
  service?: string;
}

export interface Raised {
  rule: RuleInfo;
  draft: Draft;
  scopes: string[];
  lead?: Lead;
}

/** A rule that lacked evidence, on one subject or, without a scope, on all. */
export interface Unchecked {
  rule: RuleInfo;
  scope?: string;
}

interface Node extends Raised {
  symptoms: Node[];
  services: string[];
}

const MOST_SWEPT_EVIDENCE = 6;

const related = (a: string, b: string): boolean => a.startsWith(b) || b.startsWith(a);
const family = (node: Node): Node[] => [node, ...node.symptoms.flatMap(family)];

/** For a named call or file, config without effect is an error. Otherwise it is a warning, so that CI has no false alarms. */
function severityOf({ rule, draft: { effect, isAskedFor } }: Raised, { namesCall }: Asked): Severity {
  const isRefusal = rule.axis === "nack" || (rule.axis === "write" && effect === "rejected");
  return effect === "fails" || (effect !== "later" && (namesCall || isAskedFor || isRefusal)) ? "error" : "warning";
}

export function proxyGives({ seenAs = [] }: Draft, { status }: Pick<Asked, "status">): boolean {
  return status !== undefined && seenAs.includes(statusName(status));
}

function explainsStatus(draft: Draft, asked: Asked): boolean {
  return (
    proxyGives(draft, asked) || (draft.exposesFailure === true && asked.status !== undefined && isFailure(asked.status))
  );
}

/** A cause ranks as high as its worst symptom. */
function rankOf(node: Node, asked: Asked): number[] {
  const drafts = family(node).map(({ draft }) => draft);
  const effect = Math.min(...drafts.map((draft) => EFFECTS.indexOf(draft.effect)));
  const isError = family(node).some((member) => severityOf(member, asked) === "error");
  return [
    Number(!isError),
    // A broken validator, then a refused write: until those are mended, nothing else can be.
    node.rule.axis !== "write" ? 2 : node.rule.stage === "control-plane" ? 0 : isError ? 1 : 2,
    Number(!drafts.some((draft) => explainsStatus(draft, asked))),
    effect,
    STAGES.indexOf(node.rule.stage),
  ];
}

function inOrder(nodes: readonly Node[], asked: Asked): Node[] {
  return nodes.toSorted(
    (a, b) => compareRanks(rankOf(a, asked), rankOf(b, asked)) || compareText(a.rule.id, b.rule.id),
  );
}

/** The same fault seen from several subjects, such as two routes with one dead backend, is one finding. */
function merged(raised: readonly Raised[], { isSweep }: Asked): Node[] {
  const groups = groupBy(raised, ({ rule, draft }) =>
    JSON.stringify([rule.id, draft.culprit, isSweep || draft.message]),
  );
  return [...groups.values()].map((group) => {
    const harm = ({ draft }: Raised): number => EFFECTS.indexOf(draft.effect);
    const worst = isSweep ? group.reduce((most, each) => (harm(each) < harm(most) ? each : most)) : group[0];
    const alike = group.filter(({ draft }) => draft.message === worst.draft.message);
    const evidence = uniqueBy(
      alike.flatMap(({ draft }) => draft.evidence),
      ({ source, detail }) => `${source} ${detail}`,
    );
    return {
      rule: worst.rule,
      draft: { ...worst.draft, evidence: isSweep ? evidence.slice(0, MOST_SWEPT_EVIDENCE) : evidence },
      scopes: unique(group.flatMap(({ scopes }) => scopes)),
      lead: worst.lead ?? group.find(({ lead }) => lead)?.lead,
      services: unique(group.flatMap(({ lead }) => lead?.service ?? [])),
      symptoms: [],
    };
  });
}

/** A warning does not take an error under it: an issuer that expires next month explains no failure today. */
function causes(cause: Node, symptom: Node): boolean {
  if (
    !cause.rule.explains?.includes(symptom.rule.id) ||
    (cause.draft.effect === "later" && !cause.draft.causesErrors && symptom.draft.effect !== "later")
  )
    return false;
  // A control plane's scope is everything, and yet it serves only its own validators.
  const isOnOtherAxis = symptom.rule.axis === "write" && cause.rule.axis !== "write";
  if (isOnOtherAxis && !cause.rule.id.startsWith(`${symptom.draft.partOf}/`)) return false;
  // A sweep asks the replicas about a Service once, apart from the callers that show what comes of their answer.
  const isOfItsServices =
    cause.rule.stage === "control-plane" &&
    cause.rule.views.every((view) => view !== "held") &&
    symptom.services.length > 0 &&
    symptom.services.every((service) => cause.services.includes(service));
  return isOfItsServices || symptom.scopes.every((scope) => cause.scopes.some((other) => related(scope, other)));
}

function nested(nodes: readonly Node[], asked: Asked): Node[] {
  const ordered = inOrder(nodes, asked);
  return ordered.filter((node) => {
    const cause = ordered.find((candidate) => causes(candidate, node) && !family(node).includes(candidate));
    cause?.symptoms.push(node);
    return !cause;
  });
}

function resourceOf({ kind, group }: ObjectRef): string {
  const plural = `${kind.toLowerCase().replace(/(?<![aeiou])y$/, "ie")}s`;
  return group && group !== "apps" && group !== "batch" ? `${plural}.${group}` : kind.toLowerCase();
}

const contextFlags = ({ context }: Asked): string[] => (context ? ["--context", context] : []);

function nextStep({ culprit, help, kubectl }: Draft, asked: Asked): Pick<Finding, "help" | "command"> {
  // What is wrong in a file is mended there.
  if (culprit.group === ENVOY_GROUP || (culprit.file !== undefined && !kubectl)) return { help };
  if (culprit.managedBy && !kubectl)
    return {
      help: `${help} ${fullName(culprit)} is managed by ${culprit.managedBy}: change it there, or the edit will be reverted.`,
    };
  const where = [...contextFlags(asked), ...(culprit.namespace ? ["-n", culprit.namespace] : [])];
  return {
    help,
    command: shellCommand("kubectl", ...where, ...(kubectl ?? ["edit", resourceOf(culprit), culprit.name])),
  };
}

/** Merges, nests and ranks. Nothing is dropped. */
export function toFindings(raised: readonly Raised[], unchecked: readonly Unchecked[], asked: Asked): Finding[] {
  const toFinding = (node: Node, isRoot: boolean): Finding => {
    const { rule, draft, scopes } = node;
    const lead = family(node).find((member) => member.lead)?.lead;
    const couldExplain = ({ rule: other, scope }: Unchecked): boolean =>
      other.explains?.includes(rule.id) === true && (scope === undefined || scopes.some((own) => related(own, scope)));
    return {
      rule: rule.id,
      axis: rule.axis,
      stream: draft.stream ?? rule.stream,
      severity: family(node).some((member) => severityOf(member, asked) === "error") ? "error" : "warning",
      message: draft.message,
      culprit: draft.culprit,
      alternatives: uniqueBy(draft.alternatives ?? [], fullName).filter(
        (ref) => fullName(ref) !== fullName(draft.culprit),
      ),
      evidence: draft.evidence,
      rejection: draft.rejection,
      ...nextStep(draft, asked),
      diagnose: lead && shellCommand("meshdx", "diagnose", ...lead.args, ...contextFlags(asked)),
      affects: asked.isSweep ? { culprits: [], services: node.services, workloads: [], pods: 0 } : undefined,
      explains: inOrder(node.symptoms, asked).map((symptom) => toFinding(symptom, false)),
      uncheckedCauses: isRoot ? unique(unchecked.filter(couldExplain).map((other) => other.rule.id)) : [],
    };
  };
  return inOrder(nested(merged(raised, asked), asked), asked).map((node) => toFinding(node, true));
}

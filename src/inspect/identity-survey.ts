import { askedIn } from "../diagnosis/examination.js";
import { STRICT } from "../diagnosis/leniency.js";
import { isNotChecked, toUnknown } from "../diagnosis/obstacles.js";
import type { Report } from "../diagnosis/report.js";
import { toReport } from "../diagnosis/verdict.js";
import { attempt, mapTogether, together } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import type { IdentityQuestion } from "../evidence/linkerd/identity-question.js";
import { somePods } from "../mesh/kube/pods.js";
import { fullName } from "../mesh/kube/refs.js";
import { planOf } from "../mesh/linkerd/plan.js";
import { isMeshed } from "../mesh/linkerd/proxy.js";
import { LINKERD_RULES } from "../rules/index.js";
import type { Outcome } from "../rules/rule.js";
import { unique } from "../support/collections.js";
import {
  type AnchorRow,
  anchorRows,
  type IssuerRow,
  issuerRows,
  type ProxyRow,
  proxyRows,
  sampledProxies,
} from "./identity-certificates.js";
import type { IdentitySubjects } from "./identity-subjects.js";

export interface IdentitySurvey extends Pick<Report, "findings" | "unknowns" | "notChecked" | "notes"> {
  anchors: AnchorRow[];
  issuer: IssuerRow[];
  proxies: ProxyRow[];
}

type Judgement = Pick<Report, "findings" | "unknowns" | "notChecked">;

function judged(
  { about }: IdentityQuestion,
  { questions }: IdentitySubjects,
  source: Report["source"],
  evidence: Evidence,
): Judgement {
  const [first] = questions;
  if (!first) return { findings: [], unknowns: [], notChecked: [] };
  const rules = LINKERD_RULES.filter(({ axis }) => axis === "identity");
  const listed = questions.flatMap(({ target }) => (target.type === "workload" ? [fullName(target)] : []));
  // A workload's question follows its calls too. Of those, only what is found in a listed workload belongs here.
  const ownPart = (outcome: Outcome): Outcome[] => {
    if (outcome.scope === "") return [outcome];
    if (!("drafts" in outcome)) return [];
    return [{ ...outcome, drafts: outcome.drafts.filter(({ culprit }) => listed.includes(fullName(culprit))) }];
  };
  const runs = mapTogether(questions, (question) => {
    const plan = attempt(() => planOf(question, evidence));
    return mapTogether(rules, (rule) => {
      if (!plan.ok) return [{ rule, outcome: { obstacle: plan.obstacle } }];
      const outcomes = rule.run(question, evidence);
      return (question === about ? outcomes : outcomes.flatMap(ownPart)).map((outcome) => ({ rule, outcome }));
    });
  }).flat(2);
  return toReport(
    { subject: "", asked: askedIn(first), runs, paths: [], notes: [], checked: true, skipped: {} },
    source,
    STRICT,
  );
}

/** The certificates as they stand, and what the identity rules of `diagnose` make of them. */
export function surveyed(
  asked: IdentityQuestion,
  subjects: IdentitySubjects,
  source: Report["source"],
  evidence: Evidence,
): IdentitySurvey {
  const { install } = subjects;
  const pods = unique([...subjects.pods, ...subjects.callerPods]);
  const sampled = sampledProxies(pods, asked.maxPods, evidence);
  const [anchors, issuer, proxies, report] = together(
    () => attempt(() => anchorRows(install, evidence)),
    () => attempt(() => issuerRows(install, evidence)),
    () => proxyRows(sampled, install, evidence),
    () => judged(asked, subjects, source, evidence),
  );
  const obstacles = [anchors, issuer].flatMap((each) => (each.ok ? [] : [each.obstacle]));
  const unmeshed = pods.filter((pod) => !isMeshed(pod));
  const unknowns = [...report.unknowns, ...obstacles.filter((each) => !isNotChecked(each)).map(toUnknown)];
  const isOwn = ({ pod }: ProxyRow): boolean => subjects.pods.some(({ metadata }) => metadata.name === pod);
  if (!asked.certify && !proxies.some((row) => isOwn(row) && row.certificate === "held")) {
    const why = `no proxy's certificate was seen in ${asked.about ? "the target" : `namespace ${asked.namespace}`}`;
    unknowns.push({ what: "proxies", why, help: "Check -n, and that the pods are running and meshed." });
  }
  for (const { namespace, pod, certificate } of proxies)
    if (certificate === "unknown")
      unknowns.push({
        what: `proxy-metrics ${namespace}/${pod}`,
        why: "its proxy could not be read",
        help: "Check that pod, then try again.",
      });
  const left = pods.length - unmeshed.length - sampled.length;
  return {
    anchors: anchors.ok ? anchors.value : [],
    issuer: issuer.ok ? issuer.value : [],
    proxies,
    findings: report.findings,
    unknowns,
    notChecked: [...report.notChecked, ...obstacles.filter(isNotChecked).map(toUnknown)].map(({ what, why }) => ({
      what,
      why,
    })),
    notes: [
      ...(unmeshed.length > 0 ? [`No proxy, and so no identity: ${somePods(unmeshed, pods.length)}.`] : []),
      ...(left > 0 ? [`${left} more proxies were not read; --max-pods raises that.`] : []),
    ],
  };
}

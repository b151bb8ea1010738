import { flatMapTogether } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Part, Question, Seats } from "../../evidence/question.js";
import type { Sweep } from "../../evidence/sweep.js";
import { type AnyRoute, bindingsOf } from "../../mesh/istio/gateway/routes.js";
import { fullName, namesOf, refOf } from "../../mesh/kube/refs.js";
import { consumedBy } from "../../mesh/linkerd/consumed.js";
import type { Holding } from "../../mesh/sweep/holdings.js";
import { ISTIO_RULES, LINKERD_RULES } from "../../rules/index.js";
import type { Draft, Rule, Shelf } from "../../rules/rule.js";
import { chunksOf, onceFor, uniqueBy } from "../../support/collections.js";
import { draftsOf, keeping, type Run, runAll } from "../examination.js";
import { leadsOf, serviceLead } from "./leads.js";
import type { Unit } from "./looks.js";

const SERVICES_AT_ONCE = 20;

export const RULES_OF = { linkerd: LINKERD_RULES, istio: ISTIO_RULES };

type Asking = Pick<Sweep, "maxPods" | "meshNamespace" | "context">;

/** The questions that cover a holding. The first is about the namespace as a whole. */
export function questionsOf(holding: Holding, asking: Asking, seats?: Seats): (Question & { target: Part })[] {
  const { namespace, mesh, services, workloads, objects } = holding;
  const { maxPods, meshNamespace, context } = asking;
  const isBound = (object: AnyRoute): boolean =>
    /Route$|^VirtualService$/.test(object.kind) && bindingsOf(object).length > 0;
  const routes = mesh === "istio" ? (objects as AnyRoute[]).filter(isBound).map((route) => fullName(refOf(route))) : [];
  const surveyed = [...namesOf(services), ...(mesh === "linkerd" ? consumedBy(objects) : [])];
  const shares: Partial<Part>[] = [
    {},
    ...workloads.map(({ ref }) => ({ workloads: [fullName(ref)] })),
    ...chunksOf(surveyed, SERVICES_AT_ONCE).map((names) => ({ services: names })),
    ...chunksOf(routes, SERVICES_AT_ONCE).map((names) => ({ routes: names })),
  ];
  return shares.map((share) => ({
    target: { type: "part", namespace, services: [], workloads: [], routes: [], seats, ...share },
    namespace,
    maxPods,
    mesh,
    meshNamespace,
    context,
  }));
}

const fromObjects = onceFor((rule: Rule): Rule => ({ ...rule, views: ["declared"] }));

/** What these rules find in the objects alone. */
export function runAlone(rules: readonly Rule[], shelf: Shelf, evidence: Evidence): Run[] {
  return flatMapTogether(rules, (rule) =>
    (rule.alone?.(shelf, evidence) ?? []).map((outcome): Run => {
      const about = "drafts" in outcome ? outcome.drafts.find((draft) => draft.about)?.about : undefined;
      return { rule: fromObjects(rule), outcome, lead: about && serviceLead(about), isAlone: true };
    }),
  );
}

/** Of the thousands of times that a rule finds nothing, one shows that it ran. */
export function condensed(runs: readonly Run[]): Run[] {
  const isClean = ({ outcome }: Run): boolean => "drafts" in outcome && outcome.drafts.length === 0;
  return [...uniqueBy(runs.filter(isClean), ({ rule }) => rule.id), ...runs.filter((run) => !isClean(run))];
}

export function unitsOf(holding: Holding, asking: Asking, seats?: Seats): Unit[] {
  const { namespace, mesh, includes } = holding;
  const rules = RULES_OF[mesh];
  const shelf = { namespace, includes, isProposed: false, meshNamespace: asking.meshNamespace };
  const ofCalls = questionsOf(holding, asking, seats).map((question) => ({
    run(evidence: Evidence): Run[] {
      const runs = condensed(runAll(rules, question, evidence));
      const leadOf = leadsOf(question, evidence);
      return runs.map((run) => ({ ...run, lead: leadOf(run) }));
    },
  }));
  return [...ofCalls, { run: (evidence) => condensed(runAlone(rules, shelf, evidence)) }];
}

/** The objects alone often show a fault that a call shows too, and the call says more of it. */
export function withoutRepeats(runs: readonly Run[]): Run[] {
  const keyOf = ({ rule }: Run, { culprit }: Draft): string => `${rule.id} ${fullName(culprit)} ${culprit.field}`;
  const traced = new Set(runs.flatMap((run) => (run.isAlone ? [] : draftsOf(run).map((draft) => keyOf(run, draft)))));
  return runs.map((run) => (run.isAlone ? keeping(run, (draft) => !traced.has(keyOf(run, draft))) : run));
}

import { examineConfig } from "../../diagnosis/envoy/lint.js";
import type { Examination, Run } from "../../diagnosis/examination.js";
import type { Leniency } from "../../diagnosis/leniency.js";
import type { Report } from "../../diagnosis/report.js";
import { toReport } from "../../diagnosis/verdict.js";
import { MissingEvidence, type Obstacle } from "../../evidence/attempt.js";
import { referencesOf } from "../../evidence/envoy/references.js";
import { type Resource, XDS } from "../../evidence/envoy/resources.js";
import type { Missing, Served } from "../../evidence/envoy/subscription.js";
import type { Gap } from "../../evidence/observation.js";
import { resourceRef } from "../../mesh/envoy/config.js";
import { notServed, resourceNotServed } from "../../rules/envoy/behavior/resource-not-served.js";
import { valueMalformed } from "../../rules/envoy/config-index.js";
import { groupBy } from "../../support/collections.js";
import { Unmodelled } from "../../support/errors.js";
import { listOf } from "../../support/text.js";
import { type GetQuestion, isMadeUpWhenUnknown } from "./get-question.js";

const CLOSED_PORT_HELP =
  "This istiod has its plaintext port closed. Forward its port 15012, and pass --xds with --ca and --token-file.";
const USUAL_HELP: Partial<Record<Gap["gap"], string>> = {
  unreachable: "Check that the server is up, its address, and whether it needs --tls or --protocol rest.",
  timeout: "Check the address and whether it needs --tls, or try a longer --timeout.",
  undecodable: "Check the server.",
};

const isStandIn = (resource: Resource): boolean =>
  resource.type === "eds"
    ? !resource.body.endpoints
    : resource.type === "rds" && (resource.body.virtual_hosts?.length ?? 0) <= 1;

/** Without what was fetched only as a witness, and with what istiod made up counted as missing. */
export function asAsked(served: Served, question: GetQuestion): Served {
  if (!isMadeUpWhenUnknown(question)) return served;
  const { type, names } = question;
  const refersToOne = (resource: Resource): string[] =>
    referencesOf(resource).flatMap((each) => (each.type === type && names.includes(each.name) ? [each.name] : []));
  const inUse = new Set(served.resources.flatMap(refersToOne));
  const madeUp = served.resources.filter(
    (each) => served.complete.length > 0 && each.type === type && isStandIn(each) && !inUse.has(each.name),
  );
  const isKept = (each: Resource): boolean =>
    each.type === type ? !madeUp.includes(each) : each.type === "cds" && refersToOne(each).length > 0;
  return {
    ...served,
    resources: served.resources.filter(isKept),
    complete: [],
    missing: [
      ...served.missing,
      ...madeUp.map((each): Missing => ({ type: each.type, name: each.name, how: "made-up" })),
    ],
  };
}

/** What the node would hold: its bootstrap's resources, and those that it is served. */
export function withStatics(served: Served, { statics }: GetQuestion): Served {
  if (!statics) return served;
  const own = statics.complete.filter((type) => !served.complete.includes(type));
  const { bootstrap, resources } = statics;
  return {
    ...served,
    bootstrap,
    resources: [...resources, ...served.resources],
    complete: [...served.complete, ...own],
  };
}

function unknown(what: string, why: string, help: string): Run {
  return { rule: resourceNotServed, outcome: { obstacle: new Unmodelled(what, why, help) } };
}

function neverCame([{ type, name, how }, ...others]: [Missing, ...Missing[]]): Run {
  const names = listOf([name, ...others.map((each) => each.name)]);
  const what = `${type} ${name === "" ? "response" : names}`;
  const things =
    name === "" ? `the ${type.toUpperCase()} response` : `${XDS[type].noun}${others.length > 0 ? "s" : ""} ${names}`;
  const why =
    how === "unanswered" ? "the server did not answer that request at all" : "it may be another server's to send";
  const help = "Check the name, the node and the config source, or wait longer with --timeout.";
  return unknown(what, `${things} never came: ${why}`, help);
}

function faultRun({ type, kind, detail }: NonNullable<Served["faults"]>[number]): Run {
  const name = type.toUpperCase();
  if (kind === "refused")
    return unknown(`${type} service`, `${name} is not served: ${detail}`, "Try without --per-type.");
  const draft = {
    culprit: resourceRef({ type, name: "(unreadable)" }),
    effect: "rejected" as const,
    rejection: { loses: "response" as const },
    message: `Envoy rejects the whole ${name} response: ${detail}.`,
    evidence: [],
    help: "Fix the server that encodes it.",
  };
  return { rule: valueMalformed, outcome: { scope: "", drafts: [draft] } };
}

/** For a server that could not be asked at all. */
export function blockedBy(obstacle: Obstacle, { asProxy }: GetQuestion): Examination {
  const nothing = examineConfig({ resources: [], complete: [] }, "xds get");
  if (!(obstacle instanceof MissingEvidence) || obstacle.gap.help) return { ...nothing, runs: [], blocked: obstacle };
  const { what, gap } = obstacle;
  const help = asProxy ? (gap.peer === "refused" ? CLOSED_PORT_HELP : undefined) : USUAL_HELP[gap.gap];
  return { ...nothing, runs: [], blocked: new MissingEvidence(what, { ...gap, help }) };
}

/** The lint's findings, and what only a subscription can show: the resources that did not come. */
export function reportOn(
  served: Served,
  question: GetQuestion,
  subject: string,
  source: Report["source"],
  leniency: Leniency,
  outage?: Gap,
): Report {
  const { missing, faults = [], complete, resources } = served;
  const isNamed = ({ type, name, how }: Missing): boolean =>
    how !== "unanswered" && type === question.type && question.names.includes(name);
  // Where a type is complete, the lint blames whatever refers to the missing name.
  const open = missing.filter(
    (each) => !isNamed(each) && !complete.includes(each.type) && !faults.some(({ type }) => type === each.type),
  );
  const own = [
    ...missing
      .filter(isNamed)
      .map((each) => ({ rule: resourceNotServed, outcome: { scope: "", drafts: [notServed(each)] } })),
    ...[...groupBy(open, ({ type }) => type).values()].map(neverCame),
    ...faults.map(faultRun),
    ...(outage
      ? [
          unknown(
            "xds connection",
            `what is served now is not known: ${outage.detail}`,
            outage.help ?? "Check the server.",
          ),
        ]
      : []),
  ];
  const examination = examineConfig(served, subject, { leniency });
  // With nothing to lint, the reason why says more than the lint's complaint about that.
  const linted = resources.length === 0 && own.length > 0 ? [] : examination.runs;
  return toReport({ ...examination, runs: [...linted, ...own] }, source, leniency);
}

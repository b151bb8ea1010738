import { type Leniency, STRICT } from "../../src/diagnosis/leniency.js";
import type { Report } from "../../src/diagnosis/report.js";
import { examineSweep } from "../../src/diagnosis/sweep/examine.js";
import { toReport } from "../../src/diagnosis/verdict.js";
import type { Sweep } from "../../src/evidence/sweep.js";
import { istioWorld } from "./istio-world.js";
import { all, deploy, getGives, inWorld, NOW, type Step, split } from "./world.js";
import { culpritOf } from "./world-cases.js";

const SOURCE = { type: "live", capturedAt: new Date(NOW).toISOString(), context: "world" } as const;
const DEFAULTS = { namespace: "shop", everywhere: false, maxPods: 5 };

export type Scope = Partial<Sweep> & { leniency?: Partial<Leniency> };

/** `meshdx check -n shop` in the constructed world, with what it would record. */
export function sweepWorld(steps: Step[], { leniency, ...scope }: Scope = {}) {
  const sweep = { ...DEFAULTS, ...scope };
  const entries = new Map();
  const examination = inWorld(steps, (evidence) => examineSweep(sweep, evidence), entries);
  return {
    report: toReport(examination, SOURCE, { ...STRICT, ...leniency }),
    recording: { capturedAt: SOURCE.capturedAt, entries },
    asked: [...entries.keys()] as string[],
  };
}

export const check = (steps: Step[], scope?: Scope): Report => sweepWorld(steps, scope).report;

/** The same over the namespace of an Istio recording. It was made by `diagnose`, so it lacks some proxies. */
export function checkIstio(steps, { leniency, ...scope }: Scope = {}): Report {
  const { question, evidence } = istioWorld(...steps);
  const sweep = { ...DEFAULTS, namespace: question.namespace, ...scope };
  return toReport(examineSweep(sweep, evidence), SOURCE, { ...STRICT, ...leniency });
}

export const outline = ({ verdict, findings, unknowns }: Report): string[] => [
  verdict,
  ...findings.map((each) => `${each.severity} ${each.rule} ${culpritOf(each).split(" ")[0]}`),
  ...unknowns.map(({ what }) => `unknown ${what}`),
];

/** The user reads everything, and no control plane is installed. */
export const readsAll: Step = (world) => {
  world.isOperator = true;
};
export const unmeshed = all(deploy("client", { meshed: false }), deploy("web", { meshed: false }));
export const brokenSplit = split({ web: 1, "web-v3": 1 });
export const staleReplica = getGives("web", { pods: { "web-9": "10.0.2.9" } });

import { examineChange } from "../../src/diagnosis/change.js";
import { STRICT } from "../../src/diagnosis/leniency.js";
import { toReport } from "../../src/diagnosis/verdict.js";
import { manifestsOf } from "./manifests.js";
import { all, fault, inWorld, NOW, type Step, World } from "./world.js";

/** What the steps make, as a user would write it: with no pods, no status and nothing that the API server sets. */
export function filesOf(...steps: Step[]): string {
  const world = new World(0);
  all(...steps)(world);
  const written = world.objects.filter(({ kind }) => kind !== "Pod");
  for (const object of written) {
    delete object.status;
    if (object.spec?.clusterIP !== "None") delete object.spec?.clusterIP;
    delete object.spec?.clusterIPs;
  }
  return written.map((object) => JSON.stringify(object)).join("\n");
}

/** The constructed world has no admission, so each object gets its local verdict. */
const NO_ADMISSION = fault(/^api-(versions|kinds) /, "not-collected");

export function validateIn(live: Step[], files: Step[], options = {}) {
  const change = {
    manifests: manifestsOf(filesOf(...files)),
    offline: false,
    complete: false,
    maxPods: 10,
    ...options,
  };
  const examination = inWorld([...live, NO_ADMISSION], (evidence) => examineChange(change, evidence));
  return toReport(examination, { type: "live", capturedAt: new Date(NOW).toISOString(), context: "world" }, STRICT);
}

/** The findings, then the unknowns. */
export const outlineOf = ({ findings, unknowns }) => [
  ...findings.map(({ severity, rule, culprit }) => `${severity} ${rule} ${culprit.kind}/${culprit.name.split(".")[0]}`),
  ...unknowns.map(({ what, why }) => `unknown ${what}: ${why}`),
];

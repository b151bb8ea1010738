import { attempt, optional } from "../../evidence/attempt.js";
import { envoyStats, hostStates } from "../../evidence/envoy/admin.js";
import { adminOf } from "../../evidence/envoy/proxy.js";
import type { EnvoyQuestion } from "../../evidence/envoy/question.js";
import type { Evidence } from "../../evidence/evidence.js";
import { traceOf } from "../../mesh/envoy/passage.js";
import { dumpOf } from "../../mesh/envoy/sync.js";
import { statusName } from "../../mesh/statuses.js";
import { ENVOY_CALL_RULES } from "../../rules/index.js";
import { describeTarget } from "../describe.js";
import { answererOf, blockedBy, type Examination, NO_WRITE, raisedIn, runAll } from "../examination.js";
import { whoAnswered } from "./answerer.js";
import { pathOf } from "./path.js";

export function examineEnvoy(question: EnvoyQuestion, evidence: Evidence): Examination {
  const { target, status, proxy } = question;
  // Unlike a sidecar, an Envoy that is dialled may end the TLS and read the request.
  const call = describeTarget(target.scheme === "https" ? { ...target, protocol: "http" } : target);
  const header = {
    subject: `${call} through the Envoy ${proxy.isFile ? "in" : "at"} ${proxy.name}${status ? `, which gave ${statusName(status)}` : ""}`,
    asked: { namesCall: true, status },
    skipped: { ...NO_WRITE, policy: "the call reaches no filter", identity: "the call meets no TLS of Envoy's" },
  };
  const admin = adminOf(proxy);
  if (admin) evidence.prefetch([envoyStats(admin), hostStates(admin)]);
  const dump = attempt(() => dumpOf(proxy, evidence));
  if (!dump.ok) return blockedBy(dump.obstacle, { ...header, skipped: NO_WRITE });
  const runs = runAll(ENVOY_CALL_RULES, question, evidence);
  const trace = optional(() => traceOf(question, evidence));
  return {
    ...header,
    runs,
    paths: trace ? [pathOf(question, call, trace, raisedIn(runs), evidence)] : [],
    notes: [],
    checked: trace !== undefined && !trace.unknown,
    viewNames: { served: "its xDS server", held: proxy.isFile ? "the file" : "the Envoy" },
    answerer: status && answererOf(header.asked, runs, () => whoAnswered(question, status, evidence)),
  };
}

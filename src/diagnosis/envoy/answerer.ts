import { attempt, optional } from "../../evidence/attempt.js";
import type { EnvoyQuestion } from "../../evidence/envoy/question.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Status } from "../../evidence/question.js";
import { seenAs } from "../../mesh/envoy/call.js";
import { clusterStats, OWN_ANSWERS, statOf } from "../../mesh/envoy/counters.js";
import { traceOf } from "../../mesh/envoy/passage.js";
import { answerText } from "../../mesh/envoy/route-words.js";
import { statusName } from "../../mesh/statuses.js";
import { listOf } from "../../support/text.js";
import type { Answerer } from "../examination.js";

const REPEAT =
  "Repeat the call, then run this again. Check that the URL, -X and -H are the caller's, and this the Envoy that it reaches.";

function open(answeredBy: Answerer["answeredBy"], status: Status, why: string, evidence: string[] = []): Answerer {
  const help = answeredBy === "proxy" ? "Envoy's access log has the reason, in %RESPONSE_CODE_DETAILS%." : REPEAT;
  return { answeredBy, evidence, unknown: { what: `answered-by ${statusName(status)}`, why, help } };
}

/** A cluster's count of a status includes the answers that Envoy gave in its place, so those are taken off. */
function byCounters(question: EnvoyQuestion, status: Status, evidence: Evidence): Answerer {
  const { proxy } = question;
  const { legs, ending } = traceOf(question, evidence);
  const name = statusName(status);
  if (ending) {
    return seenAs(ending).includes(name)
      ? { answeredBy: "proxy", evidence: [ending.detail] }
      : open("undetermined", status, `by this config the call gets ${answerText(ending)}, and not ${name}`);
  }
  if (status.type === "envoy-flag")
    return open("proxy", status, `nothing that meshdx checks gives the flag ${name}`, ["only Envoy sets a flag"]);
  if (proxy.isFile) return open("undetermined", status, "the config does not explain it, and a file has no counters");
  if (status.type !== "http")
    return open("undetermined", status, `the config does not explain it, and no counter tells who gave ${name}`);
  const stats = (...suffixes: string[]): string[] => legs.flatMap((leg) => clusterStats(leg, ...suffixes));
  const ownStats = stats(...(OWN_ANSWERS[name] ?? []));
  const count = (sample: Evidence): [all: number, own: number] => [
    statOf(proxy, stats(`upstream_rq_${name}`), sample),
    statOf(proxy, ownStats, sample),
  ];
  let [all, own] = count(evidence);
  const clusters = `cluster ${listOf(legs.map((leg) => leg.name))}`;
  if (all === 0)
    return open("undetermined", status, `the config does not explain it, and ${clusters} has counted no ${name}`);
  const owned = ownStats.filter((stat) => statOf(proxy, [stat], evidence) > 0);
  const seen = [
    `${clusters} has counted ${all} with status ${name}, ${own === 0 ? "and none of Envoy's own making" : `and Envoy's own failures in ${listOf(owned)}`}`,
  ];
  if (own > 0 && all > own) {
    const [allLater, ownLater] = count(evidence.later());
    [all, own] = [allLater - all, ownLater - own];
  }
  if (all > 0 && own === 0) return { answeredBy: "application", evidence: seen };
  if (all > 0 && all <= own)
    return open("proxy", status, "Envoy gave it for a failure of its connection to the backend", seen);
  return open(
    "undetermined",
    status,
    "both the application and Envoy have given it, and a second sample did not tell them apart",
    seen,
  );
}

export function whoAnswered(question: EnvoyQuestion, status: Status, evidence: Evidence): Answerer {
  const found = attempt(() => byCounters(question, status, evidence));
  const isTraced = !optional(() => traceOf(question, evidence))?.unknown;
  return found.ok && isTraced ? found.value : open("undetermined", status, "the call could not be followed to its end");
}

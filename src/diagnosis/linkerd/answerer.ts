import { attempt, flatMapTogether, optional, together } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Status } from "../../evidence/question.js";
import { namesOf } from "../../mesh/kube/refs.js";
import { applicationWitnesses, counted, proxyWitnesses, type Witness } from "../../mesh/linkerd/answers.js";
import type { Call } from "../../mesh/linkerd/call.js";
import { redirectOf } from "../../mesh/linkerd/filters.js";
import { gatesOf } from "../../mesh/linkerd/gates.js";
import { growth, total } from "../../mesh/linkerd/held.js";
import { legsOf } from "../../mesh/linkerd/legs.js";
import { routingOf } from "../../mesh/linkerd/routing.js";
import { isFailure, statusName } from "../../mesh/statuses.js";
import { unique } from "../../support/collections.js";
import { listOf } from "../../support/text.js";
import type { Answerer } from "../examination.js";

function redirects(call: Call, status: Status, evidence: Evidence): boolean {
  const routing = routingOf(call, evidence);
  const inbound = legsOf(routing, evidence).flatMap((leg) => gatesOf(leg, evidence).map(({ decision }) => decision));
  return [...routing.choices, ...inbound].some(
    ({ filters }) => String(redirectOf(filters)?.status) === statusName(status),
  );
}

function describe(witnesses: readonly Witness[], evidence: Evidence): string[] {
  return unique(
    witnesses.map(({ what, pods, counter }) => {
      const tally = total(pods, counter, evidence);
      return `the proxy of ${listOf(namesOf(tally.pods))} has counted ${what}: ${tally.count}`;
    }),
  );
}

function undetermined(status: Status, why: string, evidence: string[] = []): Answerer {
  const help =
    status.type === "envoy-flag"
      ? "That flag comes from an Envoy in front of this mesh. Pass the status that its upstream gave."
      : "Repeat the call, then run this again while it fails. Check that --from is the real caller, or raise --max-pods.";
  return { answeredBy: "undetermined", evidence, unknown: { what: `answered-by ${statusName(status)}`, why, help } };
}

function fromCounters(calls: readonly Call[], status: Status, evidence: Evidence): Answerer {
  if (calls.some((call) => optional(() => redirects(call, status, evidence)))) {
    return { answeredBy: "proxy", evidence: ["a RequestRedirect filter on this route answers with that status"] };
  }
  const witnessed = (find: (call: Call) => Witness[]): Witness[] => counted(flatMapTogether(calls, find), evidence);
  let [application, proxy] = together(
    () => witnessed((call) => applicationWitnesses(call, status, evidence)),
    () => witnessed((call) => proxyWitnesses(call, evidence)),
  );
  const seen = describe([...application, ...proxy], evidence);
  if (application.length > 0 && proxy.length > 0) {
    const growing = (witnesses: Witness[]): Witness[] =>
      flatMapTogether(witnesses, (witness) =>
        growth(witness.pods, witness.counter, evidence).count > 0 ? [witness] : [],
      );
    [application, proxy] = together(
      () => growing(application),
      () => growing(proxy),
    );
    if (application.length > 0 === proxy.length > 0) {
      return undetermined(
        status,
        "both the application and a proxy have given it, and a second sample did not tell them apart",
        seen,
      );
    }
  }
  if (application.length > 0) return { answeredBy: "application", evidence: describe(application, evidence) };
  if (proxy.length > 0) {
    const why = "a proxy has given it to this caller, and nothing in the present config explains that";
    const help =
      "If the config changed since, repeat the call. Otherwise check that the URL, -X, -H and --from are exactly the failing call's.";
    return {
      answeredBy: "proxy",
      evidence: describe(proxy, evidence),
      unknown: { what: `answered-by ${statusName(status)}`, why, help },
    };
  }
  const others = isFailure(status) ? ", the network, the caller's own client or timeout, or a gateway in front" : "";
  return undetermined(
    status,
    `no sampled proxy has counted it for this caller. Not excluded: a pod that was not sampled or has restarted${others}`,
  );
}

/** Who gave the status. The application is named only on a counter, never by elimination. */
export function whoAnswered(calls: readonly Call[], status: Status, evidence: Evidence): Answerer {
  const answer = attempt(() => fromCounters(calls, status, evidence));
  return answer.ok
    ? answer.value
    : undetermined(status, `it depends on ${answer.obstacle.what}, which could not be checked`);
}

import { attempt, optional } from "../evidence/attempt.js";
import type { Pod } from "../evidence/kube-objects.js";
import type { Metrics } from "../evidence/metrics.js";
import type { Status } from "../evidence/question.js";
import { findPod } from "../mesh/kube/pods.js";
import { inbound } from "../mesh/linkerd/counters.js";
import { connectFailures, connectFailuresAmong, deliveryFailuresOf, responsesAt } from "../mesh/linkerd/deliveries.js";
import { type Counter, readProxy } from "../mesh/linkerd/held.js";
import { logsFailures } from "../mesh/linkerd/proxy.js";
import { CONNECT_FAILURES, SEEN_AS, statusFilter } from "../mesh/linkerd/statuses.js";
import { rise, type TapSamples } from "../mesh/linkerd/tap-counters.js";
import { statusName } from "../mesh/statuses.js";
import { type Blame, byApplication, byProxy, undetermined } from "./tap-blame.js";

// A caller's proxy strips the server's mark before tap sees the answer, so the server's own counters have to say.

/** Answers of one status that one caller had from one port. */
export interface ServerAnswers {
  namespace: string;
  pod: string;
  port: number;
  /** Empty without mTLS. */
  clientId: string;
  status: Status;
}

const REFUSALS = [
  { statuses: SEEN_AS.denied, counter: inbound.denials, what: "denials" },
  { statuses: SEEN_AS.noRoute, counter: inbound.unrouted, what: "requests with no inbound route" },
  { statuses: SEEN_AS.rateLimited, counter: inbound.rateLimited, what: "rate-limited requests" },
];
/** Allows for the node's clock and ours. */
const SKEW_MS = 5000;

/** The proxy counts its own failure to connect as the application's answer, and only its log tells them apart. */
function blameByLog(pod: Pod, port: number, count: (counter: Counter) => number, samples: TapSamples): Blame {
  const here = { pod, port };
  const log = optional(() => deliveryFailuresOf(here, samples.after));
  if (log?.length === 0 && logsFailures(pod))
    return byApplication("the server's proxy counted this answer, and logged no failure to reach the application");
  const isRecent = log?.some(({ at, cause }) => cause !== "other" && Date.parse(at) >= samples.before.now - SKEW_MS);
  // The log is kept without ports, so it speaks for this one only if no other could be meant or nothing else was answered.
  const isThisPort =
    count(connectFailuresAmong(inbound.responses)) === count(connectFailures(here)) ||
    count(responsesAt(here)) === count(connectFailures(here));
  return isRecent && isThisPort
    ? byProxy("behavior", "the server's proxy logged that it could not connect to the application")
    : undetermined("the server's proxy gives this status too when it cannot connect to the application");
}

export function askServer(answers: ServerAnswers, seen: number, samples: TapSamples): Blame {
  const { namespace, port, clientId, status } = answers;
  if (answers.pod === "") return undetermined("a proxy outside this cluster's pods answered, or something behind it");
  const read = attempt((): [Pod, Metrics] | undefined => {
    const found = findPod(namespace, answers.pod, samples.after);
    const metrics = found && readProxy(found, samples.after);
    return metrics && [found, metrics];
  });
  if (!read.ok || !read.value)
    return undetermined("the server's proxy or its application answered, and that proxy's counters could not be read");
  const [pod, metrics] = read.value;
  // Without a first sample the totals are used: they settle it only if one side has never given this status.
  const earlier = optional(() => readProxy(pod, samples.before));
  const count = (counter: Counter): number => rise(counter, earlier, metrics);
  const filter = { target_port: String(port), client_id: clientId };
  const name = statusName(status);
  const refusal = REFUSALS.find(({ statuses }) => statuses.some((each) => each === name));
  const refused = refusal ? count(refusal.counter(filter)) : 0;
  const passedOn = count(inbound.responses({ ...filter, ...statusFilter(status) }));
  if (refusal && refused >= seen && passedOn === 0)
    return byProxy(
      "policy",
      `the server's proxy counted ${refusal.what} for this caller, and no such answer from the application`,
    );
  if (refused > 0) return undetermined(`the server's proxy and its application have both given this caller a ${name}`);
  if (passedOn < seen) return undetermined("the server's proxy did not count these as the application's answers");
  return CONNECT_FAILURES.includes(name)
    ? blameByLog(pod, port, count, samples)
    : byApplication("the server's proxy counted this answer from the application");
}

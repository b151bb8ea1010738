import { type Attempt, attempt, MissingEvidence, together } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { Stream } from "../../evidence/linkerd/apis.js";
import { proxyMetrics } from "../../evidence/linkerd/apis.js";
import type { Query } from "../../evidence/query.js";
import { adminPort } from "./proxy.js";
import { needReply } from "./served.js";

/**
 * Undefined when the controller replies. Its silence is an answer only if it repeats while the pod's own proxy answers
 * over the same path; otherwise the fault may be in our port-forward, and this throws the gap.
 */
export function provenSilence(replica: Pod, query: Query<Stream<unknown>>, evidence: Evidence): string | undefined {
  const ask = (sample: Evidence): Attempt<unknown> => attempt(() => needReply(query, sample));
  const peersFault = (reply: Attempt<unknown>): string | undefined =>
    !reply.ok && reply.obstacle instanceof MissingEvidence && reply.obstacle.gap.peer
      ? reply.obstacle.gap.detail
      : undefined;
  const first = ask(evidence);
  if (first.ok) return undefined;
  if (!peersFault(first)) throw first.obstacle;
  const [second, proxy] = together(
    () => ask(evidence.later()),
    () => evidence.maybe(proxyMetrics(adminPort(replica))),
  );
  if (second.ok) return undefined;
  const detail = peersFault(second);
  if (detail && proxy) return detail;
  throw first.obstacle;
}

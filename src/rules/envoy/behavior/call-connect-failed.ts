import { NotChecked } from "../../../evidence/attempt.js";
import type { HostState } from "../../../evidence/envoy/admin.js";
import { seenAs } from "../../../mesh/envoy/call.js";
import { clusterStats, statOf, usedHosts } from "../../../mesh/envoy/counters.js";
import { answerText } from "../../../mesh/envoy/route-words.js";
import { sawOneOf } from "../../../mesh/statuses.js";
import { Unmodelled } from "../../../support/errors.js";
import { hostPort } from "../../../support/ip.js";
import { listOf, plural } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { legs, refAt, wholeOf } from "../call-subjects.js";

const addressOf = ({ ip, port }: HostState): string => (port ? hostPort(ip, port) : ip);
const failed = ({ stats }: HostState): number => stats.cx_connect_fail ?? 0;
const opened = (host: HostState): number => (host.stats.cx_total ?? 0) - failed(host);
/** A connection that is still being dialled counts as active, so it takes an answer to show that one is open. */
const isOpen = ({ stats }: HostState, isHttp: boolean): boolean =>
  (stats.cx_active ?? 0) > 0 && (!isHttp || (stats.rq_total ?? 0) > 0);

export const callConnectFailed = defineRule({
  id: "envoy/call-connect-failed",
  axis: "behavior",
  stage: "endpoints",
  stream: "eds",
  views: ["held"],
  page: {
    title: "Envoy cannot connect to the endpoints",
    cause:
      "They refuse the connection, do not answer in connect_timeout, or fail its TLS handshake. Without health checks Envoy still counts them as healthy, and answers 503 with the flag UF.",
    fix: "Start the backend, or correct the endpoint's address or the cluster's TLS.",
  },
  subjects: only(legs, ({ leg }) => !leg.ending),
  check({ question, proxy, leg, trace, scope }, evidence) {
    if (proxy.isFile) throw new NotChecked("connections", "only --admin shows whether the endpoints take connections");
    const hosts = usedHosts(proxy, leg, evidence);
    const before = new Map(hosts.filter((host) => failed(host) > 0).map((host) => [addressOf(host), host]));
    if (before.size === 0 || !leg.cluster) return [];
    const ending = { status: trace.isHttp ? 503 : undefined, flag: "UF" };
    const answers = statOf(proxy, clusterStats(leg, "upstream_rq_503"), evidence);
    const failures = statOf(proxy, clusterStats(leg, "upstream_rq_pending_failure_eject"), evidence);
    const isConfirmed = sawOneOf(question, seenAs(ending)) && (answers <= failures || sawOneOf(question, ["UF"]));
    const judged = usedHosts(proxy, leg, evidence.later()).flatMap((host) => {
      const earlier = before.get(addressOf(host));
      if (!earlier) return [];
      const isRising = failed(host) > failed(earlier);
      if (!isRising && (opened(host) > opened(earlier) || isOpen(host, trace.isHttp))) return [];
      return [{ host, isDown: isRising || isConfirmed || opened(host) <= (host.stats.cx_active ?? 0) }];
    });
    const tally = (host: HostState): string =>
      `it failed to connect to ${addressOf(host)} in ${failed(host)} of ${plural(host.stats.cx_total ?? 0, "attempt")}`;
    const down = judged.flatMap(({ host, isDown }) => (isDown ? [host] : []));
    if (down.length === 0 && judged.length > 0) {
      const why = `${listOf(judged.map(({ host }) => tally(host)))}, and none is open now to show that this is over`;
      throw new Unmodelled(`connections ${leg.name}`, why, "Repeat the call, and add what it gives as --status.");
    }
    if (down.length === 0) return [];
    const isAll = down.length === hosts.length;
    const retries = trace.route?.value.route?.retry_policy ?? trace.host?.value.retry_policy;
    const isRetried = !isAll && /connect-failure|5xx|gateway-error|reset/.test(retries?.retry_on ?? "");
    const which = isAll ? "any endpoint" : `${down.length} of the ${hosts.length} endpoints`;
    const outcome = isRetried
      ? "Some calls need a retry"
      : `${isAll && leg.share === 1 ? "The call gets" : "Some calls get"} ${answerText(ending)}`;
    const usesTls = leg.cluster.value.transport_socket ?? leg.cluster.value.transport_socket_matches;
    return [
      {
        culprit: refAt(leg.cluster, proxy),
        stream: leg.cluster.value.type === "EDS" ? "eds" : "cds",
        message: `${outcome}, because Envoy cannot connect to ${which} of cluster ${leg.name}.`,
        effect: isRetried && !isConfirmed ? "later" : "fails",
        scopes: [isAll ? wholeOf(scope) : scope],
        seenAs: [...seenAs(ending), "URX"],
        evidence: [{ source: proxy.name, detail: listOf(down.map(tally)) }],
        help: `Check that the backend listens there${usesTls ? ", speaks TLS and has a certificate that the cluster accepts" : ""}, or correct the endpoint.`,
      },
    ];
  },
});

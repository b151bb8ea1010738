import { NotChecked } from "../../../evidence/attempt.js";
import { configOf } from "../../../mesh/envoy/config.js";
import { dumpOf } from "../../../mesh/envoy/sync.js";
import { downstreamTlsOf, missingSecretOf, upstreamTlsOf } from "../../../mesh/envoy/trace/tls.js";
import type { Ending, Leg } from "../../../mesh/envoy/trace/types.js";
import { usableEndpoints } from "../../../mesh/envoy/trace/upstream.js";
import { Unmodelled } from "../../../support/errors.js";
import { anyOf, defineRule, expand, only } from "../../rule.js";
import { endingDraft, legs, scopeOf, type Traced, traces } from "../call-subjects.js";

const SERVE_SECRET = "Serve that secret, or correct its name.";

const downstream = only(traces, ({ trace }) => downstreamTlsOf(trace.chain?.value.transport_socket) !== undefined);
const upstream = only(
  legs,
  ({ leg }) => !leg.ending && leg.cluster?.value.transport_socket?.typed_config !== undefined,
);
const trust = expand(downstream, (): Traced[] => {
  throw new NotChecked("certificates", "their expiry, and whether each side trusts the other's root, are not judged");
});

export const callHandshakeFailed = defineRule({
  id: "envoy/call-handshake-failed",
  axis: "identity",
  stage: "caller",
  views: ["held"],
  page: {
    title: "A TLS handshake fails",
    cause:
      "The call is plaintext and the chain wants TLS, the caller's certificate is absent or has the wrong name, or a secret has not arrived. A validation context that lists names makes a certificate required.",
    fix: "Call with TLS and a certificate that the chain accepts, or serve the secret.",
  },
  subjects: anyOf<Traced & { leg?: Leg }, Traced["question"]>(downstream, upstream, trust),
  check(subject, evidence) {
    const { question, proxy, trace, leg } = subject;
    const config = configOf(dumpOf(proxy, evidence));
    const socket = leg?.cluster && upstreamTlsOf(leg.cluster, usableEndpoints(leg)[0]);
    const context = leg ? socket?.value : downstreamTlsOf(trace.chain?.value.transport_socket);
    const name = missingSecretOf(context?.common_tls_context, config);
    const scopes = name === undefined ? undefined : [scopeOf({ type: "sds", name })];
    if (leg) {
      const detail = `secret ${name} of cluster ${leg.name} has not arrived`;
      const ending: Ending = {
        why: "secret-missing",
        status: trace.isHttp ? 503 : undefined,
        flag: "UF",
        detail,
        place: socket,
      };
      return name ? [{ ...endingDraft(subject, ending, SERVE_SECRET, [], leg.share), stream: "sds", scopes }] : [];
    }
    const { ending, arrival } = trace;
    if (ending?.why === "secret-missing")
      return [{ ...endingDraft(subject, ending, SERVE_SECRET), stream: "sds", scopes }];
    if (ending?.why !== "handshake") return [];
    if (arrival.tls.length === 0) return [endingDraft(subject, ending, "Call it with https://.")];
    if (question.identity)
      return [endingDraft(subject, ending, "Add that name to the validation context, or use another certificate.")];
    const help = "If the caller has a certificate, give its name with --client-identity.";
    if (question.status?.type === "http")
      throw new Unmodelled("client-identity", "the listener requires a client certificate, and answered", help);
    return [endingDraft(subject, ending, help)];
  },
});

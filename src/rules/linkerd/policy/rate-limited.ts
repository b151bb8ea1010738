import { withField } from "../../../mesh/kube/refs.js";
import { happening } from "../../../mesh/linkerd/answers.js";
import { both, fromCaller, inbound } from "../../../mesh/linkerd/counters.js";
import { growth, total } from "../../../mesh/linkerd/held.js";
import { limitFor } from "../../../mesh/linkerd/inbound.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { plural } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { allGates } from "../subjects.js";
import { answer } from "../wording.js";

export const rateLimited = defineRule({
  id: "linkerd/rate-limited",
  axis: "policy",
  stage: "server",
  stream: "inbound",
  views: ["declared", "held"],
  explains: ["linkerd/pods-unready", "linkerd/calls-shed", "linkerd/endpoints-silent"],
  page: {
    title: "A rate limit is turning the caller away",
    cause:
      "Each server proxy applies the limit on its own, after authorization, and answers 429 or ResourceExhausted. Its counter grew between two samples, or `--status` is 429 and the application never gave one. The kubelet's probes count against the limit too, and can make pods flap. A limit that is not reached is no finding, nor is any limit when no call is named.",
    fix: "Raise the limit, give this caller an override, or slow the caller down.",
  },
  subjects: only(
    allGates,
    ({ call, policy, decision }) =>
      call.origin === "named" &&
      policy.rateLimit !== undefined &&
      decision.route !== undefined &&
      decision.outcome === "allowed",
  ),
  check({ call, policy: { rateLimit }, client, pods, view, hops: [hop], carriesCall }, evidence) {
    const limit = rateLimit && limitFor(rateLimit, client);
    if (!rateLimit || !limit) return [];
    const onPort = { target_port: String(view.port), ratelimit_name: rateLimit.source.name };
    // The total is shared, so when it turns anyone away it can turn this caller away.
    const shared = inbound.rateLimited({ ...onPort, ratelimit_scope: "total" });
    const own = inbound.rateLimited({
      ...fromCaller(call, hop),
      ...onPort,
      ratelimit_scope: (scope) => scope !== "total",
    });
    const counter = both(shared, own);
    // While other pods take the call, an old count on an unready one explains nothing.
    const tally = carriesCall ? total : growth;
    const probes = hop.ready ? undefined : tally(pods, inbound.rateLimited({ ...onPort, client_id: "" }), evidence);
    const unreadied = probes?.count
      ? { ...probes, text: `${probes.count} without identity, as probes are, and the pod is unready` }
      : undefined;
    const limited = unreadied ?? happening(call, { pods, counter }, SEEN_AS.rateLimited, evidence);
    if (!limited) return [];
    // Others can use up the total while this caller stays under its own, tighter limit.
    const isShared = total(pods, shared, evidence).count > total(pods, own, evidence).count;
    const met = (isShared && limitFor({ ...rateLimit, perIdentity: undefined, overrides: [] }, client)) || limit;
    return [
      {
        culprit: withField(rateLimit.source, met.field),
        effect: "fails",
        seenAs: [...SEEN_AS.rateLimited, ...(unreadied && carriesCall ? SEEN_AS.noEndpoints : [])],
        message: `${call.caller.label} meets a limit of ${plural(met.perSecond, "request")} a second in each pod, over which the server's proxy answers ${answer(call, "429", "ResourceExhausted")}.`,
        evidence: [fromProxies(limited.pods, `rate-limited requests: ${limited.text}`)],
        help: "Raise the limit, or give this caller an override.",
      },
    ];
  },
});

import type { RateLimitPolicy } from "../../../evidence/linkerd/objects.js";
import { RATE_LIMITS } from "../../../evidence/linkerd/resources.js";
import { named, namesOf, type ObjectRef, refOf, shortName } from "../../../mesh/kube/refs.js";
import type { InboundPolicy } from "../../../mesh/linkerd/inbound.js";
import { carriesRateLimit, protocolOf, serversIn } from "../../../mesh/linkerd/inbound-declared.js";
import { rateLimitsNear } from "../../../mesh/linkerd/servers.js";
import { isSlipFor, suggestion } from "../../../support/nearest.js";
import { type Draft, defineRule, eachOf, objectsOf, only } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import type { ParentFlaw } from "../route-parents.js";
import { gates } from "../subjects.js";

function missingTarget({ spec }: RateLimitPolicy, help: string): ParentFlaw {
  const why = `its target, Server ${spec.targetRef.name}, does not exist`;
  return { field: "spec.targetRef.name", why, help, isAbsent: true };
}

/** Of a limit whose target exists. */
function flawOf({ status }: RateLimitPolicy, protocol: InboundPolicy["protocol"]): ParentFlaw | undefined {
  if (!carriesRateLimit(protocol)) {
    return {
      field: "spec.targetRef",
      why: `the Server's protocol is ${protocol}, which carries no rate limit`,
      help: "Set the Server's proxyProtocol to HTTP/2 or unknown.",
    };
  }
  const refused = status?.conditions?.find(({ type, status: value }) => type === "Accepted" && value === "False");
  return (
    refused && {
      field: "spec.targetRef",
      why: `its status is Accepted=False (${refused.reason})`,
      help: "A Server takes one rate limit, the oldest: merge them.",
    }
  );
}

function ignored(
  limit: RateLimitPolicy,
  flaw: ParentFlaw | undefined,
  server: string,
  alternatives: ObjectRef[],
): Draft[] {
  if (!flaw) return [];
  return [
    {
      culprit: refOf(limit, flaw.field),
      alternatives,
      effect: "inert",
      restsOnAbsence: flaw.isAbsent,
      message: `${shortName(refOf(limit))} is not in force on Server ${server}, so it limits no call.`,
      evidence: [fromKubernetes(flaw.why)],
      help: flaw.help,
    },
  ];
}

export const rateLimitIgnored = defineRule({
  id: "linkerd/rate-limit-ignored",
  axis: "policy",
  stage: "server",
  stream: "inbound",
  views: ["declared"],
  explains: ["linkerd/rate-limited"],
  page: {
    title: "A rate limit meant for the Server is not in force",
    cause:
      "Its target is misspelt, an older limit already holds that Server, or the Server's `proxyProtocol` is `gRPC`, `opaque` or `TLS`, none of which carries a limit.",
    fix: "Correct `targetRef`, merge the limits, or change the Server's protocol.",
  },
  subjects: only(gates, ({ policy, call }) => policy.server !== undefined && call.protocol !== "tcp"),
  check({ policy, view }, evidence) {
    const { namespace } = view.pod.metadata;
    return rateLimitsNear(namespace, policy.name, evidence).flatMap((limit) => {
      const { name } = limit.spec.targetRef;
      const report = (flaw: ParentFlaw | undefined): Draft[] =>
        ignored(limit, flaw, policy.name, present(policy.rateLimit?.source, policy.server));
      if (name === policy.name) return report(flawOf(limit, policy.protocol));
      return isSlipFor(name, policy.name, namesOf(serversIn(namespace, evidence)))
        ? report(missingTarget(limit, `The closest name is ${policy.name}.`))
        : [];
    });
  },
  alone: eachOf(objectsOf(RATE_LIMITS), ({ object: limit }, evidence) => {
    const { name } = limit.spec.targetRef;
    const servers = serversIn(limit.metadata.namespace, evidence);
    const server = named(servers, name);
    if (server) return ignored(limit, flawOf(limit, protocolOf(server)), name, [refOf(server)]);
    const help = `${suggestion(name, namesOf(servers))}Correct the name, or create the Server.`;
    return ignored(limit, missingTarget(limit, help), name, []);
  }),
});

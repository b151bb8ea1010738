import { annotationField, type ObjectRef, refOf, withField } from "../../../mesh/kube/refs.js";
import { RETRY_GRPC, RETRY_HTTP } from "../../../mesh/linkerd/annotations.js";
import type { Call } from "../../../mesh/linkerd/call.js";
import type { OutboundRule } from "../../../mesh/linkerd/outbound.js";
import { MOST_RETRY_BODY_BYTES, type ProfileRoute, responseClassOf } from "../../../mesh/linkerd/profile.js";
import { statusName } from "../../../mesh/statuses.js";
import { capitalize } from "../../../support/text.js";
import { type Draft, defineRule, only } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { proxiedRoutings, type ServiceRouting } from "../subjects.js";
import { theCall } from "../wording.js";

type Exclusion = Pick<Draft, "culprit" | "help"> & { why: string };

function tooLarge({ request }: Call, culprit: ObjectRef | undefined): Exclusion | undefined {
  const length = Number(request?.headers.find(([name]) => name === "content-length")?.[1]);
  if (!culprit || !(length > MOST_RETRY_BODY_BYTES)) return undefined;
  return {
    culprit,
    why: `its body of ${length} bytes is over the proxy's limit of 64 KiB`,
    help: "Send a smaller body, or retry in the application.",
  };
}

function byProfile({ call, translation }: ServiceRouting, route: ProfileRoute): Exclusion | undefined {
  const source = translation?.profile?.source;
  if (!route.retryable || !source) return undefined;
  const { status } = call;
  const found = status?.type === "http" && status.code >= 500 ? responseClassOf(route, status.code) : undefined;
  if (!status || !found || found.isFailure)
    return tooLarge(call, withField(source, `spec.routes[${route.index}].isRetryable`));
  return {
    culprit: withField(source, `spec.routes[${route.index}].responseClasses[${found.index}].isFailure`),
    why: `a response class of route "${route.name}" counts ${statusName(status)} as a success`,
    help: "Set isFailure to true there: it is false when left out.",
  };
}

function byPolicy(
  { call, policy, service }: ServiceRouting,
  { retry, retrySource }: OutboundRule,
): Exclusion | undefined {
  const { annotations } = service.metadata;
  const hasCondition =
    retry !== undefined && (retry.statuses.length > 0 || retry.codes.length > 0 || retry.timeoutMs !== undefined);
  if (call.protocol === "grpc" && policy?.protocol !== "grpc" && RETRY_GRPC in annotations) {
    return {
      culprit: refOf(service, annotationField(RETRY_GRPC)),
      why: `${RETRY_GRPC} applies only on a port that has a GRPCRoute`,
      help: "Attach a GRPCRoute to the Service's port.",
    };
  }
  if (!retry || !retrySource || hasCondition) return tooLarge(call, retry && retrySource);
  const key = policy?.protocol === "grpc" ? RETRY_GRPC : RETRY_HTTP;
  // A Service with several ports may hold the other protocol's conditions for another port.
  if (call.protocol !== "grpc" && RETRY_GRPC in annotations) return undefined;
  return {
    culprit: retrySource,
    why: `the retry has a limit and no ${key} to say what to retry`,
    help: `Add ${key} beside it.`,
  };
}

export const retryExcluded = defineRule({
  id: "linkerd/retry-excluded",
  axis: "behavior",
  stage: "route",
  views: ["declared"],
  page: {
    title: "Retries are configured and cannot apply to this call",
    cause:
      "One of these holds: a response class counts the 5xx in `--status` as a success; the `content-length` given with `-H` is over 64 KiB; a retry limit has no condition; or `retry.linkerd.io/grpc` is on a port without a GRPCRoute. A call that is simply not set to be retried is no finding, and the lines under the path say why.",
    fix: "Follow the finding's help, which names the condition.",
  },
  subjects: only(proxiedRoutings, ({ opaque }) => !opaque),
  check(routing) {
    return routing.choices.flatMap(({ profileRoute, rule, label }) => {
      const found = rule ? byPolicy(routing, rule) : profileRoute && byProfile(routing, profileRoute);
      if (!found) return [];
      return [
        {
          culprit: found.culprit,
          stream: rule ? "outbound" : "get-profile",
          effect: "inert",
          exposesFailure: true,
          message: `${capitalize(theCall(routing.call))} is not retried: ${found.why}.`,
          evidence: [fromKubernetes(`retries are configured for ${label}`)],
          help: found.help,
        },
      ];
    });
  },
});

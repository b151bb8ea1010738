import type { RouteObject } from "../../../evidence/gateway-api.js";
import type { KubeObject } from "../../../evidence/kube-objects.js";
import { annotationField, fullName, refOf, shortName } from "../../../mesh/kube/refs.js";
import {
  BREAKER_ANNOTATION,
  breakerOf,
  layer7Annotations,
  parseRetry,
  parseTimeouts,
  RETRY_GRPC,
  RETRY_HTTP,
} from "../../../mesh/linkerd/annotations.js";
import { attachedRoutes, ruleTimeoutMs } from "../../../mesh/linkerd/outbound-declared.js";
import type { Flaw } from "../../../mesh/linkerd/route-objects.js";
import { portView } from "../../../mesh/linkerd/routing.js";
import { suggestion } from "../../../support/nearest.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { proxiedRoutings } from "../subjects.js";
import { theCall } from "../wording.js";

const KNOWN_KEYS = [
  "timeout.linkerd.io/request",
  "timeout.linkerd.io/response",
  "timeout.linkerd.io/idle",
  RETRY_HTTP,
  RETRY_GRPC,
  "retry.linkerd.io/limit",
  "retry.linkerd.io/timeout",
  BREAKER_ANNOTATION,
];

function unknownKeys({ metadata }: KubeObject): Flaw[] {
  const keys = layer7Annotations(metadata.annotations).filter((key) => !KNOWN_KEYS.includes(key));
  return keys.map((key) => ({
    field: annotationField(key),
    why: `Linkerd has no annotation ${key}. ${suggestion(key, KNOWN_KEYS)}`.replace(/\. $/, ""),
  }));
}

function breakerFlaws({ metadata: { annotations } }: KubeObject): Flaw[] {
  if (!(BREAKER_ANNOTATION in annotations) || breakerOf(annotations)) return [];
  return [
    {
      field: annotationField(BREAKER_ANNOTATION),
      why: `it is "${annotations[BREAKER_ANNOTATION]}", and must be consecutive or unified`,
    },
  ];
}

function timeoutFlaws(route: RouteObject, index: number): Flaw[] {
  const rule = route.spec.rules?.[index] ?? {};
  const { request, backendRequest } = rule.timeouts ?? {};
  const field = `spec.rules[${index}].timeouts`;
  if (request !== undefined && ruleTimeoutMs(route, rule) === undefined)
    return [{ field: `${field}.request`, why: `"${request}" has more than one term; write it in one unit` }];
  return backendRequest && !request
    ? [{ field: `${field}.backendRequest`, why: "Linkerd reads only timeouts.request" }]
    : [];
}

export const settingIgnored = defineRule({
  id: "linkerd/setting-ignored",
  axis: "behavior",
  stage: "route",
  stream: "outbound",
  views: ["declared"],
  page: {
    title: "A retry or timeout setting is ignored",
    cause:
      "No validator sees a Service's annotations. One bad value makes the controller discard all of that Service's timeouts, or all of its retry settings, and an unknown key does nothing. In a route it also ignores `timeouts.backendRequest`, and a duration with two terms such as `1m30s`.",
    fix: "A duration is one whole number and `ms`, `s`, `m`, `h` or `d`. Lists take commas and no spaces.",
  },
  subjects: only(proxiedRoutings, ({ mode, opaque }) => mode === "policy" && !opaque),
  check({ call, service, policy, choices }, evidence) {
    const { annotations } = service.metadata;
    const onService = [
      ...present(parseTimeouts(annotations).flaw, parseRetry(annotations, policy?.protocol === "grpc").flaw),
      ...unknownKeys(service),
      ...breakerFlaws(service),
    ];
    const routes = attachedRoutes(portView(call, service), evidence);
    const onRoutes = choices.flatMap(({ policyRoute, rule }) => {
      const route = routes.find(
        (each) => policyRoute?.source && fullName(refOf(each)) === fullName(policyRoute.source),
      );
      const index = rule ? (policyRoute?.rules.indexOf(rule) ?? -1) : -1;
      return route
        ? [...unknownKeys(route), ...timeoutFlaws(route, index)].map((flaw) => ({
            object: route,
            flaw,
          }))
        : [];
    });
    return [...onService.map((flaw) => ({ object: service, flaw })), ...onRoutes].map(({ object, flaw }) => ({
      culprit: refOf(object, flaw.field),
      effect: "rejected",
      exposesFailure: true,
      message: `The policy controller ignores ${flaw.field.replace(/^metadata\.annotations\["|"\]$/g, "")} on ${shortName(refOf(object))}, so ${theCall(call)} goes without it.`,
      evidence: [fromKubernetes(flaw.why)],
      help: "Correct it.",
    }));
  },
});

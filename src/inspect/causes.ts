import { askedIn } from "../diagnosis/examination.js";
import { type Raised, toFindings } from "../diagnosis/findings.js";
import type { Finding } from "../diagnosis/report.js";
import { flatMapTogether, mapTogether, optional } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import type { Question, ServiceTarget, Target } from "../evidence/question.js";
import { findPod, portNumbers } from "../mesh/kube/pods.js";
import { serviceSelects, servicesIn, tcpServicePorts } from "../mesh/kube/services.js";
import { planOf } from "../mesh/linkerd/plan.js";
import { LINKERD_RULES } from "../rules/index.js";
import { legs } from "../rules/linkerd/subjects.js";
import type { StreamName } from "../rules/rule.js";
import { uniqueBy } from "../support/collections.js";
import { UsageError } from "../support/errors.js";
import { splitHostPort } from "../support/ip.js";
import type { Inquiry } from "./inquiry.js";
import type { InboundSection } from "./policy.js";
import type { Api } from "./topics.js";
import type { Section } from "./view.js";

// The streams show what is wrong. The rules that read the declared objects name the one to edit, and find config that
// never reached a stream.

const STREAMS: Record<Api, StreamName> = {
  Get: "get",
  GetProfile: "get-profile",
  OutboundPolicy: "outbound",
  InboundPolicy: "inbound",
};
/** It is about GetProfile, and what it makes void is the outbound policy. */
const HIDDEN_ROUTES = "linkerd/profile-hides-routes";

type ServicePort = ServiceTarget & { port: number };

/** Rules look at calls, so a pod's port is reached through the Services in front of it. */
function servicesInFront({ namespace, pods: [name = ""], port }: InboundSection, evidence: Evidence): ServicePort[] {
  const pod = findPod(namespace, name, evidence);
  if (!pod) return [];
  return servicesIn(namespace, evidence)
    .filter((service) => serviceSelects(service, pod.metadata.labels))
    .flatMap((service) =>
      tcpServicePorts(service)
        .filter((each) => portNumbers(pod, each.targetPort ?? each.port).includes(port))
        .map((each) => ({ type: "service", namespace, name: service.metadata.name, port: each.port })),
    );
}

function targetsOf(section: Section, { target, request }: Inquiry, evidence: Evidence): Target[] {
  if (section.api === "InboundPolicy")
    return target.type === "workload" ? (optional(() => servicesInFront(section, evidence)) ?? []) : [];
  const { host, port = 80 } = splitHostPort(section.authority);
  const [, name, namespace] = /^([^.]+)\.([^.]+)\.svc\./.exec(host) ?? [];
  if (!name || !namespace) return [];
  const protocol = section.api === "OutboundPolicy" ? section.declared?.protocol : undefined;
  if (!request || !protocol || protocol === "opaque" || protocol === "tls")
    return [{ type: "service", namespace, name, port }];
  const scheme = protocol === "grpc" || protocol === "http2" ? "h2c" : "http";
  return [{ type: "call", protocol: "http", scheme, host, port, ...request }];
}

function raisedBy(question: Question, sections: readonly Section[], evidence: Evidence): Raised[] {
  try {
    if (!optional(() => planOf(question, evidence))) return [];
  } catch (error) {
    // The caller has gone since the streams were read.
    if (error instanceof UsageError) return [];
    throw error;
  }
  const shown = sections.flatMap((section): Section[] => [section, ...("backends" in section ? section.backends : [])]);
  const streams = shown.map(({ api }) => STREAMS[api]);
  const gets = shown.flatMap((section) => (section.api === "Get" ? [section.authority] : []));
  const otherLegs = legs
    .find(question, evidence)
    .flatMap((leg) => (leg.ok && !gets.includes(leg.value.backend.authority) ? [leg.value.scope] : []));
  const bears = ({ rule, draft, scopes: [scope = ""] }: Raised): boolean => {
    const stream =
      rule.id === HIDDEN_ROUTES && streams.includes("outbound") ? "outbound" : (draft.stream ?? rule.stream);
    if (stream === "get" && otherLegs.some((other) => scope.startsWith(other))) return false;
    return stream !== undefined && streams.includes(stream);
  };
  const causes = LINKERD_RULES.filter(({ views }) => views.every((view) => view === "declared"));
  const raised = mapTogether(causes, (rule) =>
    rule
      .run(question, evidence)
      .flatMap((outcome) =>
        "drafts" in outcome ? outcome.drafts.map((draft) => ({ rule, draft, scopes: [outcome.scope] })) : [],
      ),
  );
  return raised.flat().filter(bears);
}

export function causesOf(inquiry: Inquiry, sections: readonly Section[], evidence: Evidence): Finding[] {
  const { from, namespace, maxPods, meshNamespace, context } = inquiry;
  const targets = flatMapTogether(sections, (section) => targetsOf(section, inquiry, evidence));
  const questions = uniqueBy(targets, (target) => JSON.stringify(target)).map(
    (target): Question => ({ target, from, namespace, maxPods, mesh: "linkerd", meshNamespace, context }),
  );
  const raised = flatMapTogether(questions, (question) => raisedBy(question, sections, evidence));
  // Whoever asks for one stream is asking about its config, so config without effect is an error, as for a named call.
  const isError = ({ rule }: Finding): boolean =>
    raised.some((each) => each.rule.id === rule && each.draft.effect !== "later");
  const findings = questions[0] ? toFindings(raised, [], askedIn(questions[0])) : [];
  return findings.map((finding) => (isError(finding) ? { ...finding, severity: "error" } : finding));
}

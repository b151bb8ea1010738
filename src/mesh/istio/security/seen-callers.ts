import { flatMapTogether } from "../../../evidence/attempt.js";
import { envoyStats } from "../../../evidence/envoy/admin.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { AuthorizationPolicy } from "../../../evidence/istio/objects.js";
import { AUTHORIZATION_POLICIES } from "../../../evidence/istio/resources.js";
import { wildcardMatches } from "../../../evidence/istio/wildcard.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { groupBy, sum } from "../../../support/collections.js";
import type { Stream } from "../../envoy/trace/types.js";
import { applicationPorts } from "../../kube/pods.js";
import { type ObjectRef, refOf } from "../../kube/refs.js";
import { namespaceOf } from "../declared.js";
import { adminOf } from "../proxy.js";
import { attachedTo, type PolicyAsker } from "./attachment.js";
import { attributeOf } from "./attributes.js";
import { actionOf, choicesOf, isDryRun, type WrittenField } from "./fit.js";
import { peerModeOf } from "./peer-authentication.js";

/** One client, as a server's sidecars have counted it. */
export interface SeenCaller {
  /** Absent for plaintext. */
  principal?: string;
  /** As "client.shop". Absent where its proxy did not say. */
  workload?: string;
  count: number;
}

const COUNTER = /istio_(requests|tcp_connections_opened)_total\./;

/** Labels are part of a stat's name, and a value may hold dots, so it runs up to the next label. */
function labelIn(name: string, label: string): string | undefined {
  const [, value] =
    new RegExp(`\\.${label}\\.(.*?)(?=\\.(source|destination|request|response|connection|grpc)_[a-z_]+\\.|$)`).exec(
      name,
    ) ?? [];
  return value === "unknown" ? undefined : value;
}

export function seenCallers(pods: readonly Pod[], evidence: Evidence): SeenCaller[] {
  const stats = flatMapTogether(pods, (pod) => [...evidence.need(envoyStats(adminOf(pod)))]);
  const seen = stats.flatMap(([name, count]): SeenCaller[] => {
    if (!COUNTER.test(name) || labelIn(name, "reporter") !== "destination") return [];
    const [workload, namespace] = [labelIn(name, "source_workload"), labelIn(name, "source_workload_namespace")];
    return [
      {
        principal: labelIn(name, "source_principal"),
        workload: workload && `${workload}.${namespace}`,
        count: Number(count),
      },
    ];
  });
  return [...groupBy(seen, ({ principal, workload }) => `${principal} ${workload}`).values()].map((group) => ({
    ...group[0],
    count: sum(group.map(({ count }) => count)),
  }));
}

const OF_IDENTITY = ["source.principal", "source.namespace", "source.serviceAccount"];

/** Whether a rule matches `every` call of this client, or else some. The counters say who calls, and no more. */
function ruleMatches(policy: AuthorizationPolicy, index: number, { principal }: SeenCaller, every: boolean): boolean {
  const stream = { tls: { alpn: [], principals: principal ? [principal] : [] } } as Partial<Stream> as Stream;
  const holds = ({ key, values, isNegated }: WrittenField): boolean => {
    if (values.length === 0) return true;
    if (!OF_IDENTITY.includes(key)) return !every;
    const { of, matches = wildcardMatches } = attributeOf(key);
    return (
      of(stream).some((actual) => values.some((value) => matches(value, actual, namespaceOf(policy)))) !== isNegated
    );
  };
  return choicesOf(policy.spec.rules?.[index] ?? {}, "").every(
    (alternatives) => alternatives.length === 0 || alternatives.some((fields) => fields.every(holds)),
  );
}

export interface Barrier {
  /** "no-allow-seen": a policy that this user may not read could still admit it. */
  why: "plaintext" | "deny" | "no-allow" | "no-allow-seen";
  deciders: ObjectRef[];
}

/** What would turn away every call of this client. Undefined where some call might get in. */
export function barrierTo(caller: SeenCaller, pod: Pod, asker: PolicyAsker, evidence: Evidence): Barrier | undefined {
  const ports = applicationPorts(pod).map(({ containerPort }) => containerPort);
  const modes = caller.principal
    ? []
    : (ports.length > 0 ? ports : [0]).map((port) => peerModeOf(pod, port, asker, evidence));
  if (modes.length > 0 && modes.every(({ mode }) => mode === "STRICT"))
    return { why: "plaintext", deciders: modes.flatMap(({ source }) => source ?? []) };

  const { applied, hidden } = attachedTo(AUTHORIZATION_POLICIES, pod, asker, evidence);
  const matching = (policy: AuthorizationPolicy, every: boolean): ObjectRef[] =>
    (policy.spec.rules ?? []).flatMap((_, index) =>
      ruleMatches(policy, index, caller, every) ? [refOf(policy, `spec.rules[${index}]`)] : [],
    );
  const enforced = (action: string): AuthorizationPolicy[] =>
    applied.filter((policy) => actionOf(policy) === action && !isDryRun(policy));
  const denying = enforced("DENY").flatMap((policy) => matching(policy, true));
  if (denying.length > 0) return { why: "deny", deciders: denying };
  const allows = enforced("ALLOW");
  if (allows.length === 0 || allows.some((policy) => matching(policy, false).length > 0)) return undefined;
  return {
    why: hidden.length > 0 ? "no-allow-seen" : "no-allow",
    deciders: allows.map((policy) => refOf(policy, "spec.rules")),
  };
}

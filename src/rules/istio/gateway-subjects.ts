import type { Evidence } from "../../evidence/evidence.js";
import type { Condition, KubeObject } from "../../evidence/kube-objects.js";
import type { Ending } from "../../mesh/envoy/trace/types.js";
import { namespaceOf, type Vantage } from "../../mesh/istio/declared.js";
import { type Entry, entryAt, podlessEntryOf, unreadEntryOf } from "../../mesh/istio/gateway/entries.js";
import { type Passage, passageOf, straysAt } from "../../mesh/istio/gateway/passage.js";
import type { Server } from "../../mesh/istio/gateway/servers.js";
import { type Hop, proxyName } from "../../mesh/istio/hops.js";
import { fullName, type ObjectRef, refOf, shortName } from "../../mesh/kube/refs.js";
import { topOwner } from "../../mesh/kube/workloads.js";
import { sawOneOf, statusName } from "../../mesh/statuses.js";
import { Unmodelled } from "../../support/errors.js";
import { listOf } from "../../support/text.js";
import { anyOf, type Draft, type EvidenceLine, expand, only, type Subjects } from "../rule.js";
import { fromProxies, present } from "../wording.js";
import { branches, calls, hops } from "./subjects.js";
import { answers, refuseDoubtful, seenFrom, theCall } from "./wording.js";

// Subjects and parts of findings for the rules about gateways.

export const entries: Subjects<Entry> = anyOf(
  expand(hops, (hop, evidence) => (hop.role === "gateway" ? [entryAt(hop, evidence)] : [])),
  expand(branches, (branch, evidence) => present(unreadEntryOf(branch, evidence))),
  expand(calls, (call, evidence) => present(podlessEntryOf(call, evidence))),
);

const UNROUTED: Ending["why"][] = ["no-listener", "no-chain", "handshake", "not-http", "no-host", "no-route"];

export type PassageAt = Passage & { scope: string; entry: Entry };

/** Calls that a gateway does not route, or for which it cannot be asked, and what the declared objects make of them. */
const doubtedPassages = expand(
  only(entries, ({ hop }) => !hop || UNROUTED.some((why) => why === hop.trace.ending?.why)),
  (entry, evidence): PassageAt[] => [{ ...passageOf(entry, evidence), scope: entry.scope, entry }],
);

/** Routes that were meant for a call which another route takes. */
export const strayPassages = expand(
  only(entries, ({ hop, call }) => call.origin === "named" && hop !== undefined && hop.trace.legs.length > 0),
  (entry, evidence): PassageAt[] =>
    straysAt(entry, evidence).map((stray) => ({ ...stray, scope: `${entry.scope}stray/`, entry })),
);

export function passagesEnding(...outcomes: Passage["outcome"][]): Subjects<PassageAt> {
  return only(doubtedPassages, ({ outcome }) => outcomes.includes(outcome));
}

export const GATEWAY_SYMPTOMS = [
  "istio/gateway-refuses",
  "istio/endpoints-unreachable",
  "istio/endpoints-ejected",
  "istio/mtls-required",
];

export const SEEN_AS_CLOSED = ["reset", "503", "Unavailable", "UF", "UC", "URX"];
export const SEEN_AS_NOT_FOUND = ["404", "Unimplemented", "NR"];

export const gatewayLabel = ({ hop, unread }: Entry, evidence: Evidence): string =>
  hop ? `gateway ${topOwner(hop.pod, evidence).name}` : unread?.front ? `gateway ${unread.front.name}` : "the gateway";

/** "Gateway public", with its namespace where that is not the call's. */
export function nameAt(object: KubeObject, { call }: { call: Vantage }): string {
  return (namespaceOf(object) === call.namespaces[0] ? shortName : fullName)(refOf(object));
}

export function describeServer({ port, protocol, hosts, listener }: Server): string {
  const names = hosts.map(({ namespace, host }) => (namespace === "*" ? host : `${namespace}/${host}`));
  return `${listener ? `${listener.name}, ` : ""}${protocol} on port ${port} for ${listOf(names, 3)}`;
}

export const serverHostsRef = ({ gateway, field, listener }: Server): ObjectRef =>
  refOf(gateway, `${field}.${listener ? "hostname" : "hosts"}`);

export interface GatewayFault extends Pick<Draft, "culprit" | "alternatives" | "evidence" | "help"> {
  /** A clause that "so the gateway answers 404" can follow. */
  cause: string;
  /** What the caller of a gateway that cannot be read would see. */
  signs?: readonly string[];
  /** It shows in objects that were read, whatever others there may be. */
  isCertain?: boolean;
}

export function consequenceAt(hop: Hop, ending: Ending): string {
  if (ending.why === "no-listener") return "nothing listens there and the connection is refused";
  return `${proxyName(hop)} ${answers(hop.call, ending)}`;
}

/**
 * A gateway that cannot be read may have servers and routes from namespaces that cannot be read either. A fault in the
 * rest is then a finding only if the caller's status fits it, or if it is certain and no status speaks against it.
 */
export function gatewayFinding(entry: Entry, fault: GatewayFault): Draft[] {
  const { call, hop, unread } = entry;
  const { cause, signs = [...SEEN_AS_CLOSED, ...SEEN_AS_NOT_FOUND], isCertain, ...parts } = fault;
  const ending = hop?.trace.ending;
  if (hop && ending) {
    const seenAs = [...seenFrom(hop, ending), ...(ending.why === "not-http" ? ["400"] : [])];
    refuseDoubtful(hop, seenAs);
    const evidence = [...parts.evidence, fromProxies(hop.pods, ending.detail)];
    return [{ ...parts, evidence, effect: "fails", seenAs, message: `${cause}, so ${consequenceAt(hop, ending)}.` }];
  }
  if (hop)
    return [
      {
        ...parts,
        effect: "inert",
        exposesFailure: true,
        message: `${cause}, so another route takes ${theCall(call)}.`,
      },
    ];
  const draft: Draft = {
    ...parts,
    effect: "fails",
    seenAs: signs,
    message: `${cause}, so no gateway takes ${theCall(call)}.`,
  };
  if (!unread) return [draft];
  if (!sawOneOf(call, signs) && !(isCertain && !call.status))
    throw new Unmodelled(
      `gateway ${fullName(parts.culprit)}`,
      `the gateway's proxy cannot be read, and one thing is suspect: ${cause}`,
      `${call.status ? "That would not give this status." : "If the call fails, pass what it gives as --status."} ${parts.help}`,
    );
  const seen = call.status ? `, and the caller saw ${statusName(call.status)}, which fits` : "";
  const unseen = {
    source: "gateway",
    detail: `its proxy could not be read, so this rests on the declared objects${seen}`,
  };
  return [
    {
      ...draft,
      message: `${cause}, so the gateway does not take ${theCall(call)}.`,
      evidence: [...parts.evidence, unseen],
    },
  ];
}

/** What Istio wrote in a status, as evidence. */
export function fromStatus(condition: Condition | undefined): EvidenceLine[] {
  if (!condition) return [];
  const { type, status, reason, message } = condition;
  return [{ source: "status", detail: `${type} is ${status}, ${reason}${message ? `: ${message}` : ""}` }];
}

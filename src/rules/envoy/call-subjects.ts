import { formatPath } from "../../evidence/envoy/messages.js";
import type { PlainEnvoy } from "../../evidence/envoy/proxy.js";
import type { EnvoyQuestion } from "../../evidence/envoy/question.js";
import { type Resource, XDS } from "../../evidence/envoy/resources.js";
import { seenAs } from "../../mesh/envoy/call.js";
import { ENVOY_GROUP, resourceRef } from "../../mesh/envoy/config.js";
import { listenerLabel, traceOf } from "../../mesh/envoy/passage.js";
import { answerText } from "../../mesh/envoy/route-words.js";
import type { Ending, Leg, Place, Trace } from "../../mesh/envoy/trace/types.js";
import type { ObjectRef } from "../../mesh/kube/refs.js";
import { sawOneOf } from "../../mesh/statuses.js";
import { Unmodelled } from "../../support/errors.js";
import { percent } from "../../support/text.js";
import { type Draft, type EvidenceLine, expand, guarded, type StreamName, type Subjects } from "../rule.js";

export interface Asked {
  scope: string;
  question: EnvoyQuestion;
  proxy: PlainEnvoy;
}

export interface Traced extends Asked {
  trace: Trace;
}

export type Of<S> = Subjects<S, EnvoyQuestion>;

/** A fault that only this call shows, and that no resource's state explains. */
const CALL = "call/";
export const scopeOf = ({ type, name }: Pick<Resource, "type" | "name">): string => `${type}/${JSON.stringify(name)}`;

/** Marks a fault that fails every call of a leg, and not just some. */
export const wholeOf = (scope: string): string => `${scope}/all`;

export const proxies: Of<Asked> = {
  find: (question) => [{ ok: true, value: { scope: "", question, proxy: question.proxy } }],
};

export const traces: Of<Traced> = {
  find: (question, evidence) => [
    guarded("trace", () => ({ scope: CALL, question, proxy: question.proxy, trace: traceOf(question, evidence) })),
  ],
};

const FLAG_HELP: Record<string, string> = {
  "source-ip": "Give the caller's address with --source-ip.",
  "destination-ip": "Write the IP that is dialled in the URL, and the name as -H 'host: NAME'.",
};

/** The same, with the flag that supplies what is missing. */
export function withFlagHelp(unknown: Unmodelled): Unmodelled {
  return new Unmodelled(unknown.what, unknown.message, FLAG_HELP[unknown.what] ?? unknown.help);
}

/** A filter that is not modelled may change the request, and with it an ending that the request decides. */
export function checkCertain({ question, trace }: Traced, ending: Ending): void {
  const [doubt] = trace.stream.doubts;
  if (!doubt || ending.why === "table-missing" || ending.why === "filter-missing" || sawOneOf(question, seenAs(ending)))
    return;
  throw new Unmodelled(
    "ending",
    `the call gets ${answerText(ending)} because ${ending.detail}, unless ${doubt.what} changes that first`,
    `If that is what the caller sees, add --status ${seenAs(ending)[0]}.`,
  );
}

/** Calls that Envoy ends itself for one of these reasons, before it has chosen a cluster. */
export function endings(...reasons: Ending["why"][]): Of<Traced & { ending: Ending }> {
  return expand(traces, (traced) => {
    const { ending } = traced.trace;
    if (!ending || !reasons.includes(ending.why)) return [];
    checkCertain(traced, ending);
    return [{ ...traced, ending }];
  });
}

export interface TracedLeg extends Traced {
  leg: Leg;
}

const anyLegs = expand(traces, (traced): TracedLeg[] => {
  if (traced.trace.unknown) throw withFlagHelp(traced.trace.unknown);
  return traced.trace.legs.map((leg) => ({ ...traced, leg, scope: scopeOf({ type: "cds", name: leg.name }) }));
});

export const legs = expand(anyLegs, (subject): TracedLeg[] => {
  if (subject.leg.unknown) throw subject.leg.unknown;
  return [subject];
});

/** With its line, where the config is in a file. */
export function refAt(
  { resource, path }: Pick<Place, "resource" | "path">,
  { name: file, lineOf }: PlainEnvoy,
): ObjectRef {
  const name = resource.name || (resource.type === "lds" ? listenerLabel(resource) : "(unnamed)");
  const line = resource.at && lineOf?.([...resource.at, ...path]);
  return { ...resourceRef({ type: resource.type, name }, path), ...(line && { file, line }) };
}

export function proxyRef({ name }: PlainEnvoy, ...path: string[]): ObjectRef {
  return { kind: "Envoy", group: ENVOY_GROUP, name, field: formatPath(path) || undefined };
}

export const streamOf = ({ type }: Pick<Resource, "type">): StreamName => (type === "ecds" ? "lds" : type);

function heldLine({ type, name, version, isStatic }: Resource, proxy: PlainEnvoy): EvidenceLine {
  const from = isStatic ? "from the bootstrap" : `at version ${version || "(none)"}`;
  return { source: proxy.name, detail: `it holds ${[XDS[type].noun, name].filter(Boolean).join(" ")} ${from}` };
}

/** "Every such call gets", or the share of them that does. */
export const whoGets = (share: number): string => (share < 1 ? `${percent(share)} of such calls get` : "The call gets");

/** The finding for an ending of Envoy's own. */
export function endingDraft({ proxy }: Asked, ending: Ending, help: string, seen: string[] = [], share = 1): Draft {
  const { place, detail } = ending;
  return {
    culprit: place ? refAt(place, proxy) : proxyRef(proxy),
    message: `${whoGets(share)} ${answerText(ending)}, because ${detail}.`,
    effect: "fails",
    seenAs: seenAs(ending),
    stream: place && streamOf(place.resource),
    evidence:
      seen.length > 0 || !place
        ? seen.map((line) => ({ source: proxy.name, detail: line }))
        : [heldLine(place.resource, proxy)],
    help,
  };
}

import { referencesOf } from "../../../evidence/envoy/references.js";
import type { XdsType } from "../../../evidence/envoy/resources.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { Logged } from "../../../evidence/istio/logs.js";
import { unique } from "../../../support/collections.js";
import { fullName, refOf } from "../../kube/refs.js";
import { dumpOf } from "../hops.js";
import type { Patch } from "../patches/patch.js";
import { valueAt } from "../patches/paths.js";
import { isGateway } from "../proxy.js";
import { changedAt, declaredFor } from "./declared.js";
import { mentionIn } from "./mentions.js";
import { countsOf, DEBOUNCE_MS, driftAt, heldDump, heldOf, PUSH_MS, type Signs } from "./signs.js";
import { type Complaint, complaintsIn, isPartial } from "./text.js";
import { unheldPatches } from "./unheld.js";

// A log and a counter outlive the rejection that they record. Each function here gives the proof that one still stands.

/** The resources in which a connected proxy has lacked the same served value in two samples. A busy mesh always has some update in flight. */
export function lastingDriftAt(type: XdsType, signs: Signs, evidence: Evidence): string[] | undefined {
  const lackedIn = (sample: Evidence) =>
    driftAt(type, signs, sample)?.flatMap(({ name, served, held, paths }) =>
      (served ? (held ? paths : [["name"]]) : []).map((path) => ({
        name,
        key: JSON.stringify([name, path.at(-1), valueAt(served?.body, path)]),
      })),
    );
  const first = signs.sync && lackedIn(evidence);
  if (!first?.length) return first && [];
  const keys = new Set(first.map(({ key }) => key));
  const second = lackedIn(evidence.later());
  return second && unique(second.flatMap(({ name, key }) => (keys.has(key) ? [name] : [])));
}

/** When a response of this type last came, whatever became of it. */
function pushedAt(type: XdsType, signs: Signs): number {
  const rejectedAt = signs.log.ok ? signs.log.value.rejections[type]?.lastAt : undefined;
  return Math.max(countsOf(type, signs).acceptedAt, rejectedAt ?? 0);
}

/** An edit would have been pushed, and rejected again if it were no better. */
function untouchedSuspect(
  type: XdsType,
  { text, firstAt, lastAt }: Logged,
  signs: Signs,
  evidence: Evidence,
): string | undefined {
  const complaints = complaintsIn(text);
  const names = isPartial(text) ? complaints.flatMap((each) => each.names) : [];
  // Whether a filter config is held cannot be seen, so its patch has to fit the text and the time.
  const fits = ({ filter, value }: Patch): boolean =>
    changedAt(filter) <= lastAt &&
    (type !== "ecds" || (firstAt - changedAt(filter) < DEBOUNCE_MS && mentionIn(text, value) !== undefined));
  const lacking = (sample: Evidence): string[] =>
    unheldPatches(type, names, signs, dumpOf(signs.pod, sample), evidence)
      .filter(fits)
      .map(({ filter }) => fullName(refOf(filter)));
  const [patch] = lacking(evidence).length > 0 ? lacking(evidence.later()) : [];
  if (patch) return `it still lacks a patch of ${patch}, which has not been edited since`;
  if (type !== "cds") return undefined;
  const held = heldOf(type, heldDump(signs)).map(({ name }) => name);
  const isBehind = ({ names, reason }: Complaint) =>
    declaredFor(type, names, signs, evidence).objects.find(
      (object) =>
        changedAt(object) <= lastAt &&
        (mentionIn(reason, object.spec) ||
          (object.kind === "ServiceEntry" && names.some((name) => !held.includes(name)))),
    );
  const object = complaints.map(isBehind).find(Boolean);
  return object && `${fullName(refOf(object))}, which the text points to, has not been edited since`;
}

function secretStands({ lastAt }: Logged, signs: Signs): string | undefined {
  const dump = heldDump(signs);
  const wanted = (dump?.resources ?? []).flatMap(referencesOf).filter(({ type }) => type === "sds");
  if (dump?.warming.some(({ type, name }) => type === "sds" && wanted.some((each) => each.name === name)))
    return "a secret is still warming";
  const isFromIstiod = wanted.some(({ name }) => name.includes("://"));
  return isFromIstiod && (dump?.times?.sds ?? 0) <= lastAt ? "it has been sent no secret since" : undefined;
}

/** From the proxy alone, for a rejection that its log has. */
export function whyLoggedStands(type: XdsType, logged: Logged, signs: Signs, evidence: Evidence): string | undefined {
  if (type === "sds") return secretStands(logged, signs);
  if (type === "lds" || type === "cds") {
    if (countsOf(type, signs).acceptedAt < logged.lastAt) return "it has accepted no update of this type since";
    // Listeners are always sent whole, and clusters only as they change.
    if (type === "lds") return undefined;
  } else {
    // A change that could mend it is pushed with clusters or, if it is to a Gateway or a filter, with listeners.
    const carriers: XdsType[] = isGateway(signs.pod) || type === "ecds" ? ["cds", "lds"] : ["cds"];
    if (carriers.every((each) => pushedAt(each, signs) < logged.lastAt)) return "nothing has been pushed to it since";
  }
  return untouchedSuspect(type, logged, signs, evidence);
}

/** From the proxy alone, for a rejection that it has counted and whose text is gone. */
export function whyCountedStands(type: XdsType, signs: Signs, evidence: Evidence): string | undefined {
  const { accepted, acceptedAt } = countsOf(type, signs);
  if (accepted === 0) return "it has never accepted an update of this type";
  if ((heldDump(signs)?.times?.[type] ?? 0) > acceptedAt + PUSH_MS)
    return "it applied part of an update after the last one that it accepted whole";
  const lacks = (sample: Evidence): boolean =>
    unheldPatches(type, [], signs, dumpOf(signs.pod, sample), evidence).length > 0;
  return lacks(evidence) && lacks(evidence.later()) ? "it lacks a patch that is declared for it" : undefined;
}

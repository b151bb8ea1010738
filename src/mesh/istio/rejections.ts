import { flatMapTogether, NotChecked, optional, unwrap } from "../../evidence/attempt.js";
import { envoyStats } from "../../evidence/envoy/admin.js";
import { type Resource, XDS_TYPES, type XdsType } from "../../evidence/envoy/resources.js";
import type { Evidence } from "../../evidence/evidence.js";
import { keyed } from "../../evidence/evidence.js";
import { istiodLog, type Logged } from "../../evidence/istio/logs.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { plural } from "../../support/text.js";
import type { Install } from "./control-plane.js";
import { countsOf, heldDump, isLogEnough, type Signs, signsOf } from "./nack/signs.js";
import { lastingDriftAt, whyCountedStands, whyLoggedStands } from "./nack/standing.js";
import { complaintsIn, isCut } from "./nack/text.js";
import { leftWarming } from "./nack/warming.js";
import { adminOf, proxyId, proxyStatus } from "./proxy.js";

/** A rejection that still stands. */
export interface Rejection {
  type: XdsType;
  /** The resources that it is known to concern. */
  names: string[];
  /** Envoy's own words. Absent where no log has them any more. */
  text?: string;
  /** When those words were first logged, in Unix milliseconds. */
  since?: number;
  /** How it is known to stand, as a sentence about the proxy. */
  seen: string;
  /** istiod lists the proxy as in step for this type. */
  isForgotten: boolean;
  /** The refused resources that Envoy still lists as warming. */
  warming?: Resource[];
}

type Found = Pick<Rejection, "seen" | "text" | "warming"> & { logged?: Logged; names?: string[] };

function fromIstiodLog(type: XdsType, { pod, sync }: Signs, evidence: Evidence): Logged | undefined {
  return sync && evidence.maybe(istiodLog(sync.replica))?.[proxyId(pod)]?.[type];
}

/** What only a record of the past speaks of: a log's entry, or a counter. */
function remembered(type: XdsType, own: Logged | undefined, signs: Signs, evidence: Evidence): Found | undefined {
  const { rejected } = countsOf(type, signs);
  if (!own && rejected === 0 && (type !== "rds" || isLogEnough(signs))) return undefined;
  // Listeners are always sent whole, so istiod does not forget their rejection.
  if (type === "lds" && signs.sync?.types.lds?.state === "synced") return undefined;
  // Route tables are sent whole too, so one that has outlived a later push in silence was mended.
  if (type === "rds" && own && signs.stats && !whyLoggedStands(type, own, signs, evidence)) return undefined;
  const drifted = lastingDriftAt(type, signs, evidence);
  if (drifted?.length === 0) return undefined;
  const logged = own ?? (drifted && fromIstiodLog(type, signs, evidence));
  const record = logged ? "a log has the rejection" : `it has counted ${plural(rejected, "rejected update")}`;
  if (!logged && rejected === 0) return undefined;
  if (drifted) {
    const named = logged ? complaintsIn(logged.text).flatMap(({ names }) => names) : [];
    const names = drifted.filter((name) => named.length === 0 || named.includes(name));
    return names.length > 0 ? { logged, names, seen: `${record}, and it does not hold what istiod serves` } : undefined;
  }
  const isHeldBack = (type === "lds" || type === "cds") && !proxyStatus(signs.pod)?.ready;
  if (!heldDump(signs) && isHeldBack) return { logged, seen: `${record}, and its container is not ready` };
  if (!signs.dump) return undefined;
  evidence.need(envoyStats(adminOf(signs.pod)));
  const why = logged ? whyLoggedStands(type, logged, signs, evidence) : whyCountedStands(type, signs, evidence);
  return why === undefined ? undefined : { logged, seen: `${record}, and ${why}` };
}

function standing(type: XdsType, signs: Signs, evidence: Evidence): Found | undefined {
  const logged = signs.log.ok ? signs.log.value.rejections[type] : undefined;
  const reported = signs.sync?.types[type]?.lastError;
  const quoted = heldDump(signs)?.rejections.filter((each) => each.type === type) ?? [];
  if (quoted.length > 0) {
    const text = `Error adding/updating listener(s) ${quoted.map(({ name, details }) => `${name}: ${details}`).join("\n")}`;
    return { logged, text, names: quoted.map(({ name }) => name), seen: "its config_dump has an error_state" };
  }
  const said = logged ?? (reported ? { text: reported, lastAt: evidence.now } : undefined);
  const warming = type === "cds" && said ? leftWarming(said, signs, evidence) : [];
  if (reported) {
    const text = isCut(reported) && logged ? logged.text : reported;
    return { logged, text, warming, seen: "istiod's sync state has its NACK" };
  }
  if (warming.length > 0)
    return { logged, warming, seen: "a log has the rejection, and the cluster that it names is still warming" };
  return remembered(type, logged, signs, evidence);
}

export function rejectionsIn(signs: Signs, evidence: Evidence): Rejection[] {
  return flatMapTogether(XDS_TYPES, (type): Rejection[] => {
    const found = standing(type, signs, evidence);
    if (!found) return [];
    const { logged, seen, warming, text = logged?.text } = found;
    const quoted = text ? complaintsIn(text).flatMap(({ names }) => names) : [];
    const isForgotten = signs.sync?.types[type]?.state === "synced";
    return [
      {
        type,
        names: quoted.length > 0 ? quoted : (found.names ?? []),
        text,
        since: logged?.firstAt,
        seen,
        isForgotten,
        warming,
      },
    ];
  });
}

/** Throws unless what was read would have shown a rejection of any type. */
export function refuseBlind(signs: Signs, evidence: Evidence): void {
  const { dump, log, pod } = signs;
  // A container that has yet to start has been sent nothing.
  if (!dump) return;
  unwrap(dump);
  if (isLogEnough(signs) || lastingDriftAt("rds", signs, evidence)) return;
  unwrap(log);
  throw new NotChecked(
    "rejections",
    `the log of pod ${pod.metadata.name} does not reach back to its last push, and only that shows a rejected route table`,
  );
}

/** The rejections that stand on a pod's proxy. Throws where there is none to show, and one could have been missed. */
export function rejectionsOf(pod: Pod, install: Install, evidence: Evidence): Rejection[] {
  const signs = signsOf(pod, install, evidence);
  const rejections = rejectionsIn(signs, evidence);
  if (rejections.length === 0) refuseBlind(signs, evidence);
  return rejections;
}

export const hasRejected = keyed(
  (pod: Pod, install: Install, evidence: Evidence) =>
    Boolean(optional(() => rejectionsOf(pod, install, evidence))?.length),
  (pod) => proxyId(pod),
);

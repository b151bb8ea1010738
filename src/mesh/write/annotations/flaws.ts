import type { AnnotationFlaw } from "../../../evidence/manifest.js";
import { editDistance } from "../../../support/nearest.js";
import type { Place } from "../place.js";
import { istioSettings } from "./istio.js";
import { LINKERD_SETTINGS } from "./linkerd.js";
import type { Holder, Setting } from "./setting.js";

type Known = Setting & { key: string; mesh: AnnotationFlaw["mesh"] };

const NAMES_A_MESH = /^[^/]*(l[inkerd]{4,7}|i[stio]{3,5})\.[a-z]+\/|^[^/]*(linkerd|istio)[^/]*\//i;
/** linkerd/setting-ignored reports these keys on a Service. */
const LEFT_TO_ANOTHER_RULE = /^(retry|timeout)\.linkerd\.io\//;
const MOST_EDITS = 2;

let known: Map<string, Known> | undefined;

function knownSettings(): Map<string, Known> {
  const of = (mesh: Known["mesh"], settings: Map<string, Setting>): [string, Known][] =>
    [...settings].map(([key, setting]) => [key, { ...setting, key, mesh }]);
  known ??= new Map([...of("linkerd", LINKERD_SETTINGS), ...of("istio", istioSettings())]);
  return known;
}

const nameIn = (key: string): string =>
  key
    .slice(key.indexOf("/") + 1)
    .toLowerCase()
    .replace(/[-_]/g, "");
/** Under these, a known name is one that was given the wrong prefix. */
const OWN_PREFIX =
  /^((config|config\.alpha|balancer|retries|timeouts)\.)?linkerd\.io\/|^((traffic|sidecar|proxy|traffic\.sidecar)\.)?istio\.io\//;

/** A key that is near no known one may be a newer release's or an extension's, and is let be. */
function meantBy(key: string): Known | undefined {
  if (key.length > 100 || !NAMES_A_MESH.test(key)) return undefined;
  const all = [...knownSettings().values()];
  const distances = all.map((each) =>
    Math.abs(each.key.length - key.length) > MOST_EDITS
      ? Infinity
      : editDistance(key.toLowerCase(), each.key.toLowerCase()),
  );
  const least = Math.min(...distances);
  if (least <= MOST_EDITS) return all[distances.indexOf(least)];
  // The injector writes linkerd.io/proxy-version itself.
  if (!OWN_PREFIX.test(key) || key === "linkerd.io/proxy-version") return undefined;
  return all.find((each) => key.includes(each.mesh) && nameIn(each.key) === nameIn(key));
}

function valueFlaws(annotation: Place, { mesh, form, outcome = "ignored", flawsIn }: Known): AnnotationFlaw[] {
  const { text, field } = annotation;
  if (text === undefined || text === "") return [];
  if (flawsIn) return flawsIn(text).map((flaw) => ({ mesh, field, ...flaw }));
  if (!form || form.test(text)) return [];
  if (!annotation.isQuotable) return [{ mesh, field, problem: `must be ${form.expected}`, outcome }];
  const right = form.guesses?.(text).find((guess) => guess && form.test(guess));
  const problem = `is ${JSON.stringify(text)}, and must be ${form.expected}`;
  return [{ mesh, field, problem, correction: right && JSON.stringify(right), outcome }];
}

/** A workload's own metadata is no holder: nothing copies it to the pods. */
function flawsOn(annotations: Place, holder: Holder | undefined, pods: Place | undefined): AnnotationFlaw[] {
  return annotations.entries.flatMap((annotation): AnnotationFlaw[] => {
    const key = String(annotation.key);
    const setting = knownSettings().get(key);
    const ignored = ({ mesh }: Known, problem: string, correction?: string): AnnotationFlaw[] => [
      { mesh, field: annotation.field, problem, correction, outcome: "ignored" },
    ];
    if (!setting) {
      const meant = holder === "Service" && LEFT_TO_ANOTHER_RULE.test(key) ? undefined : meantBy(key);
      return meant && !annotations.at(meant.key).isSet
        ? ignored(meant, "is not an annotation that the mesh reads", meant.key)
        : [];
    }
    if (holder && setting.on.includes(holder)) return valueFlaws(annotation, setting);
    if (!setting.on.includes("Pod")) return ignored(setting, "is read only from a Service");
    // Charts copy this one to their Services, Linkerd's own among them.
    if (!pods && key.endsWith("/inject") && holder === "Service") return [];
    if (!pods) return ignored(setting, "is read only from a pod");
    // Charts often write one set of annotations in both places.
    return pods.at(key).isSet ? [] : ignored(setting, `is read only from a pod, so it belongs in ${pods.field}`);
  });
}

function podMetadataOf(root: Place): Place {
  const kind = root.at("kind").text;
  const spec = kind === "CronJob" ? root.at("spec").at("jobTemplate").at("spec") : root.at("spec");
  return (kind === "Pod" ? root : spec.at("template")).at("metadata");
}

/** For a Service, a Namespace, a Pod or a workload. */
export function annotationFlaws(root: Place): AnnotationFlaw[] {
  const kind = root.at("kind").text;
  const own = root.at("metadata").at("annotations");
  if (kind === "Service" || kind === "Namespace") return flawsOn(own, kind, undefined);
  const pod = podMetadataOf(root);
  const flaws = flawsOn(pod.at("annotations"), "Pod", undefined);
  const label = pod.at("labels").at("linkerd.io/inject");
  if (label.isSet && !pod.at("annotations").at("linkerd.io/inject").isSet)
    flaws.push({
      mesh: "linkerd",
      field: label.field,
      problem: "is a label, and Linkerd reads it only as an annotation",
      outcome: "ignored",
    });
  return kind === "Pod" ? flaws : [...flawsOn(own, undefined, pod.at("annotations")), ...flaws];
}

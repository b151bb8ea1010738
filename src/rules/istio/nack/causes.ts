import { type Attempt, flatMapTogether, mapTogether } from "../../../evidence/attempt.js";
import type { Resource, XdsType } from "../../../evidence/envoy/resources.js";
import { derived, type Evidence } from "../../../evidence/evidence.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import type { Question } from "../../../evidence/question.js";
import { configOf } from "../../../mesh/envoy/config.js";
import type { End } from "../../../mesh/istio/ends.js";
import { dumpOf } from "../../../mesh/istio/hops.js";
import { blameFor } from "../../../mesh/istio/nack/blame.js";
import { type Scene, sceneOf } from "../../../mesh/istio/nack/scene.js";
import { countsOf, heldDump, isLogEnough, type Signs, signsOf } from "../../../mesh/istio/nack/signs.js";
import { lastingDriftAt } from "../../../mesh/istio/nack/standing.js";
import type { Blame, Fault } from "../../../mesh/istio/nack/suspects.js";
import { type Complaint, complaintsIn } from "../../../mesh/istio/nack/text.js";
import { unheldPatches } from "../../../mesh/istio/nack/unheld.js";
import { warmingClusters } from "../../../mesh/istio/nack/warming.js";
import { refuseBlind, rejectionsIn } from "../../../mesh/istio/rejections.js";
import { unlessGone } from "../../../mesh/kube/pods.js";
import { fullName } from "../../../mesh/kube/refs.js";
import { groupBy } from "../../../support/collections.js";
import { type Flaw, lint } from "../../envoy/lint.js";
import { guarded, type Subjects } from "../../rule.js";
import { ends } from "../subjects.js";
import { isFatal } from "./patch-flaws.js";

/** One complaint of one proxy, traced as far as it can be. */
export interface Sighting {
  end: End;
  scene: Scene;
  complaint: Complaint;
  blame: Blame;
}

/** Every sighting that has the same object behind it. There is none where the proxies have rejected nothing. */
export interface Cause {
  scope: string;
  sightings: Sighting[];
}

/** What Envoy is known to refuse in the offered resources. It has taken what they share with the held ones. */
function faultsIn({ offers, signs }: Scene): Fault[] {
  const offered = offers.map(({ resource }) => resource);
  const all = heldDump(signs)?.resources ?? [];
  const kept = all.filter(({ type, name }) => !offered.some((each) => each.type === type && each.name === name));
  const keyOf = ({ resource, draft }: Flaw): string => `${resource?.name} ${draft.message}`;
  const before = offers.flatMap(({ held }) => held ?? []);
  const accepted = new Set(lint(configOf({ resources: all, complete: [] }), before).map(keyOf));
  return lint(configOf({ resources: [...kept, ...offered], complete: [] }), offered)
    .filter((flaw) => isFatal(flaw) && !accepted.has(keyOf(flaw)))
    .map(({ resource, path, clashesWith, draft }) => ({
      places: [{ resource, path }, clashesWith].flatMap((place) =>
        place?.resource ? [{ resource: place.resource, path: place.path }] : [],
      ),
      problem: draft.message.replace(/^[^:]*: |\.$/g, ""),
      help: draft.help,
    }));
}

/** With no text and no counter, a route table is known to be rejected when it stays away and has a fault. */
function inferred(type: XdsType, signs: Signs, evidence: Evidence): Scene[] {
  const lacks = (sample: Evidence): boolean =>
    unheldPatches(type, [], signs, dumpOf(signs.pod, sample), evidence).length > 0;
  const drifted = lastingDriftAt(type, signs, evidence);
  if (!(drifted ? drifted.length > 0 : lacks(evidence) && lacks(evidence.later()))) return [];
  const seen = "it has not taken a route table that has a fault, and no log reaches back to the rejection";
  const scene = sceneOf({ type, names: [], seen, isForgotten: drifted !== undefined }, signs, evidence);
  return faultsIn(scene).length > 0 ? [scene] : [];
}

/** Where no text names it, a counted rejection stands while a cluster that has a fault stays warming. */
function unnamedWarming(found: readonly Scene[], signs: Signs, evidence: Evidence): Scene[] {
  const dump = heldDump(signs);
  if (!dump || countsOf("cds", signs).rejected === 0) return [];
  const isFound = ({ name }: Resource): boolean =>
    found.some(({ offers }) => offers.some(({ resource }) => resource.type === "cds" && resource.name === name));
  const isRefused = (cluster: Resource): boolean => !isFound(cluster) && lint(configOf(dump), [cluster]).some(isFatal);
  const warming = warmingClusters(signs, isRefused, evidence);
  if (warming.length === 0) return [];
  const names = warming.map(({ name }) => name);
  const seen = "it has counted a rejected update, and a cluster that has a fault is still warming";
  const scene = sceneOf({ type: "cds", names, seen, isForgotten: false, warming }, signs, evidence);
  return faultsIn(scene).length > 0 ? [scene] : [];
}

function sightingsOn(pod: Pod, end: End, evidence: Evidence): Sighting[] {
  const signs = signsOf(pod, end.install, evidence);
  const known = mapTogether(rejectionsIn(signs, evidence), (rejection) => sceneOf(rejection, signs, evidence));
  const found = [...known, ...unnamedWarming(known, signs, evidence)];
  const scenes =
    found.length === 0 && heldDump(signs) && !isLogEnough(signs) ? inferred("rds", signs, evidence) : found;
  if (scenes.length === 0) unlessGone(pod, evidence, () => refuseBlind(signs, evidence));
  return flatMapTogether(scenes, (scene) => {
    const { text, names } = scene.rejection;
    const faults = faultsIn(scene);
    return mapTogether(text ? complaintsIn(text) : [{ names, reason: "" }], (complaint) => {
      const isIn = ({ places }: Fault): boolean =>
        scene.only.length === 0 || places.some(({ resource }) => complaint.names.includes(resource.name));
      return { end, scene, complaint, blame: blameFor(complaint, faults.filter(isIn), scene, evidence) };
    });
  });
}

const sightingsAt = derived((end: End, evidence): Attempt<Sighting[]>[] =>
  mapTogether(end.pods, (pod) => guarded("rejections", () => sightingsOn(pod, end, evidence))),
);

function keyOf({ scene, complaint, blame: { suspects } }: Sighting): string {
  const [first] = suspects;
  return first ? `${fullName(first.ref)} ${first.ref.field}` : `${scene.rejection.type} ${complaint.reason}`;
}

export const causes: Subjects<Cause> = {
  find(question: Question, evidence) {
    const results = flatMapTogether(ends.find(question, evidence), (end) =>
      end.ok ? sightingsAt(end.value, evidence) : [end],
    );
    const sightings = results.flatMap((each) => (each.ok ? each.value : []));
    const groups =
      sightings.length === 0 && results.some(({ ok }) => ok) ? [[]] : [...groupBy(sightings, keyOf).values()];
    return [
      ...groups.map((group) => ({ ok: true as const, value: { scope: "", sightings: group } })),
      ...results.flatMap((each) => (each.ok ? [] : [each])),
    ];
  },
};

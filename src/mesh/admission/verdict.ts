import type { DryRun, Remark } from "../../evidence/admission/answers.js";
import type { Place } from "../../evidence/admission/requests.js";
import { attempt, mapTogether, NotChecked, type Obstacle } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import { ALL_NAMESPACES, get, NAMESPACES } from "../../evidence/kube-queries.js";
import type { Change, Manifest } from "../../evidence/manifest.js";
import { resourceNameOf } from "../../evidence/manifest-resources.js";
import { DRY_RUN, faultsIn, type Hearing, hear } from "./hearing.js";
import { placeOf, unserved } from "./kinds.js";
import { fromFault, type Objection, withoutEchoes } from "./objections.js";
import { isNamespaceName, namespacesIn, type Reach, reachOf } from "./reach.js";
import { validationOf } from "./validation.js";
import { needUnlessDenied, type Webhook } from "./webhooks.js";

/** What would come of applying one object. */
export interface Verdict {
  manifest: Manifest;
  objections: Objection[];
  /** What the mesh's validator would refuse, if the write did not get past it. */
  unjudged?: { objections: Objection[]; passes: Webhook[] };
  warnings: (Remark & { source: string })[];
  place?: Place;
  run?: DryRun;
  reach?: Reach;
  /** The validators that a dry run proved to admit an invalid object. */
  open: Webhook[];
  obstacles: Obstacle[];
}

/** The judgement runs again as answers arrive, so only this many objects wait at a time. */
const BATCH = 40;
const OFFLINE = new NotChecked("dry-run", "no cluster was asked, so this is meshdx's own verdict and not a server's");

function localVerdict(manifest: Manifest, objections: Objection[], ...obstacles: Obstacle[]): Verdict {
  return { manifest, objections, warnings: [], open: [], obstacles };
}

const contentFaults = (manifest: Manifest): Objection[] =>
  faultsIn(manifest, "unknown-field", "schema", "validator").map(fromFault);

function missingNamespace(name: string): Objection {
  const said = { source: "Kubernetes", text: `namespace ${name} does not exist` };
  return { layer: "namespace", field: "metadata.namespace", said };
}

/** The API server looks at the user's rights first, so a refusal on those hides an absent namespace. */
function withNamespace(hearing: Hearing, { namespace }: Place, change: Change, evidence: Evidence): Hearing {
  const { run, objections, obstacles } = hearing;
  if (namespace === "" || (run && run.refusal !== "namespace" && run.refusal !== "forbidden")) return hearing;
  const denied = new NotChecked(`namespace ${namespace}`, "you may not read it, so it may not exist");
  const isAbsent = attempt(
    () =>
      run?.refusal === "namespace" || !needUnlessDenied(get(NAMESPACES, ALL_NAMESPACES, namespace), denied, evidence),
  );
  if (!isAbsent.ok) return { ...hearing, obstacles: [...obstacles, isAbsent.obstacle] };
  if (!isAbsent.value) return hearing;
  if (!namespacesIn(change, evidence).has(namespace))
    return { ...hearing, objections: [missingNamespace(namespace), ...objections] };
  const why = "these files create it, and no dry run can be made in it until they have";
  return { ...hearing, obstacles: [...obstacles, new NotChecked(`dry-run in ${namespace}`, why)] };
}

/** A bare Pod is refused without its ServiceAccount, which a dry run of the same files has not created. */
function withoutPrerequisites(hearing: Hearing, { manifests }: Change): Hearing {
  const text = hearing.objections.find(({ layer }) => layer === "other")?.said?.text ?? "";
  const [, kind = "", name] =
    /(\w+) "([^"]+)" not found/.exec(text) ?? /no (\w+) with name (\S+) was found/.exec(text) ?? [];
  const needed = name && manifests.find((each) => each.name === name && each.kind.toLowerCase() === kind.toLowerCase());
  if (!needed) return hearing;
  const why = "these files create it, and no dry run of what needs it can be made until they have";
  return {
    ...hearing,
    objections: hearing.objections.filter(({ layer }) => layer !== "other"),
    obstacles: [...hearing.obstacles, new NotChecked(`dry-run with ${needed.kind} ${needed.name}`, why)],
  };
}

const definitionsIn = derived(({ manifests }: Change) =>
  manifests.filter(({ kind }) => kind === "CustomResourceDefinition").map(({ name }) => name),
);

function judge(manifest: Manifest, change: Change, evidence: Evidence): Verdict {
  const place = placeOf(manifest, evidence);
  if (!place && definitionsIn(change, evidence).includes(resourceNameOf(manifest))) {
    const why = "these files bring its CRD, and no dry run can be made until that is applied";
    return localVerdict(manifest, contentFaults(manifest), new NotChecked(`dry-run of ${manifest.kind}`, why));
  }
  if (!place) return localVerdict(manifest, [unserved(manifest, evidence), ...contentFaults(manifest)]);
  if (place.namespace !== "" && !isNamespaceName(place.namespace))
    return localVerdict(manifest, [
      missingNamespace(place.namespace),
      ...contentFaults(manifest).filter(({ field }) => field !== "metadata.namespace"),
    ]);

  const onCreation = reachOf(manifest, place, false, change, evidence);
  const heard = hear(manifest, place, onCreation.called, evidence);
  const hearing = withNamespace(withoutPrerequisites(heard, change), place, change, evidence);
  const { run } = hearing;
  const reach = run?.verb === "patch" ? reachOf(manifest, place, true, change, evidence) : onCreation;
  const { objections, passes, warnings, open, obstacles } = validationOf(manifest, place, hearing, reach, evidence);
  const fromServer = (run?.warnings ?? []).map((warning) => ({ ...warning, source: DRY_RUN }));
  return {
    manifest,
    objections: withoutEchoes([...hearing.objections, ...(passes ? [] : objections)]),
    unjudged: passes && { objections, passes },
    warnings: [...fromServer, ...warnings.filter(({ text }) => !fromServer.some((other) => other.text === text))],
    place,
    run,
    reach,
    open,
    obstacles: [...hearing.obstacles, ...reach.obstacles, ...obstacles],
  };
}

const batchesOf = derived((change: Change) => {
  const checked = change.manifests.filter(({ isChecked }) => isChecked);
  return Array.from({ length: Math.ceil(checked.length / BATCH) }, (_, index) => ({
    change,
    manifests: checked.slice(index * BATCH, (index + 1) * BATCH),
  }));
});

const judgeBatch = derived(({ change, manifests }: { change: Change; manifests: Manifest[] }, evidence) =>
  mapTogether(manifests, (manifest): Verdict => {
    const result = change.offline
      ? { ok: false as const, obstacle: OFFLINE }
      : attempt(() => judge(manifest, change, evidence));
    return result.ok ? result.value : localVerdict(manifest, manifest.faults.map(fromFault), result.obstacle);
  }),
);

export const verdictsOf = derived((change: Change, evidence): Verdict[] =>
  batchesOf(change, evidence).flatMap((batch) => judgeBatch(batch, evidence)),
);

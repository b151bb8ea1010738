import type { KubeObject } from "../../evidence/kube-objects.js";
import { groupIn, holdLines, holdPlain, type Manifest, STANDARD_INPUT } from "../../evidence/manifest.js";
import { resourceOf } from "../../evidence/manifest-resources.js";
import type { Redactor } from "../../evidence/redactor.js";
import { judge } from "../../mesh/write/judge.js";
import { groupBy, isRecord } from "../../support/collections.js";
import { UsageError } from "../../support/errors.js";
import { stepsOf } from "../../support/field-path.js";
import { readText } from "../files.js";
import { type KubeDocument, parseKubeDocuments } from "./documents.js";
import { asWritten, itemsOf, objectIn } from "./objects.js";
import { filesAt } from "./paths.js";

const MOST_FILE_BYTES = 32 * 2 ** 20;
const CLUSTER_SCOPED =
  /^(Namespace|Node|PersistentVolume|CustomResourceDefinition|APIService|Cluster(Role|RoleBinding|Issuer)|\w+Class|\w+WebhookConfiguration)$/;

const textIn = (value: unknown): string => (typeof value === "string" ? value : "");

function manifestOf(document: KubeDocument, index: number, fallbackNamespace: string, redactor: Redactor): Manifest {
  const object = objectIn(document) ?? {};
  const [apiVersion, kind] = [textIn(object.apiVersion), textIn(object.kind)];
  const metadata = isRecord(object.metadata) ? object.metadata : {};
  const namespace = CLUSTER_SCOPED.test(kind) ? "" : textIn(metadata.namespace) || fallbackNamespace;
  const written = asWritten(object, namespace);
  const { stored, ...judgement } = judge(written);
  const name = textIn(metadata.name) || textIn(metadata.generateName);
  const manifest: Manifest = { index, file: document.file, apiVersion, kind, namespace, name, ...judgement, lines: {} };
  if (manifest.isChecked && isRecord(metadata.labels))
    manifest.labels = Object.fromEntries(Object.entries(metadata.labels).map(([key, value]) => [key, textIn(value)]));
  manifest.resourceVersion = textIn(metadata.resourceVersion) || undefined;
  const kept = stored && resourceOf(manifest)?.keep(stored, redactor);
  // Through JSON, so that a live run reads exactly what a replay will.
  if (kept) manifest.object = JSON.parse(JSON.stringify(kept)) as KubeObject;
  if (manifest.isChecked) holdPlain(manifest, written);
  holdLines(manifest, (field) => document.lineOf(stepsOf(field)));
  return manifest;
}

/** kubectl applies them in order, so the last of a name is the one that stays. */
function markReplaced(manifests: readonly Manifest[]): void {
  const named = manifests.filter(({ name }) => name !== "" && !name.endsWith("-"));
  for (const namesakes of groupBy(named, (each) =>
    [groupIn(each), each.kind, each.namespace, each.name].join(),
  ).values())
    for (const earlier of namesakes.slice(0, -1)) {
      earlier.replacedBy = namesakes.at(-1)?.index;
      delete earlier.object;
    }
}

/** `namespace` is for the objects that name none. */
export function manifestsIn(documents: readonly KubeDocument[], namespace: string, redactor: Redactor): Manifest[] {
  const manifests = documents.flatMap(itemsOf).map((each, index) => manifestOf(each, index, namespace, redactor));
  markReplaced(manifests);
  return manifests;
}

/**
 * Reads files, folders and "-", and gives each object its local verdict. Call it after the redactor has been told of
 * the user's request, so that matches on credentials are run.
 */
export async function readManifests(
  paths: readonly string[],
  namespace: string,
  redactor: Redactor,
): Promise<Manifest[]> {
  const documents: KubeDocument[][] = [];
  for (const path of filesAt(paths)) {
    const [file, fd] = path === "-" ? [STANDARD_INPUT, 0] : [path];
    const found = parseKubeDocuments(await readText(file, MOST_FILE_BYTES, fd), file);
    // That is all that a failed helm or kustomize leaves in a pipe, so it must not pass beside a good file.
    if (found.length === 0 && path === "-")
      throw new UsageError("Standard input is empty.", "Check the command that wrote it.");
    documents.push(found);
  }
  return manifestsIn(documents.flat(), namespace, redactor);
}

import { examineWithChange } from "../diagnosis/change/with-call.js";
import type { Examination } from "../diagnosis/examination.js";
import type { Change } from "../evidence/manifest.js";
import type { Question } from "../evidence/question.js";
import type { Recording } from "../evidence/recording.js";
import type { Cluster } from "./cluster.js";
import { checkNamespace } from "./names.js";
import { readManifests } from "./validate/manifests.js";

/** The part of `diagnose` that only -f needs, and only -f loads. */
export async function recordWithFiles(
  call: Question,
  paths: readonly string[],
  cluster: Cluster,
): Promise<{ recording: Recording<Question>; result: Examination }> {
  const { maxPods, mesh, meshNamespace, context } = call;
  const manifests = await readManifests(paths, checkNamespace(cluster.namespace), cluster.redactor);
  const change: Change = { manifests, offline: false, complete: false, maxPods, mesh, meshNamespace, context };
  const question = { ...call, change };
  // A slow helm at the other end of a pipe does not count against the deadline.
  return cluster.record("diagnose", question, (evidence) => examineWithChange(question, change, evidence), Date.now());
}

import { manifestRef } from "../../../mesh/admission/objections.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { verdicts } from "../write-subjects.js";

export const copyStale = defineRule({
  id: "kube/copy-stale",
  axis: "write",
  stage: "caller",
  views: ["declared"],
  page: {
    title: "The file is a copy of an object that has changed since",
    cause:
      "The output of `kubectl get -o yaml` holds a resourceVersion. Once the live object has moved on, applying it fails with `the object has been modified`. meshdx judges the content without it, so this is a warning.",
    fix: "Remove metadata.resourceVersion and metadata.uid, after checking that the file does not undo the newer change.",
  },
  subjects: verdicts,
  check: ({ all }) =>
    all
      .filter(
        ({ manifest: { resourceVersion }, run }) =>
          resourceVersion && run?.resourceVersion && run.resourceVersion !== resourceVersion,
      )
      .map(({ manifest, run }) => ({
        culprit: manifestRef(manifest, "metadata.resourceVersion"),
        effect: "later",
        message: `${manifest.kind} ${manifest.name} has changed since this copy was taken, so kubectl apply would fail with a conflict.`,
        evidence: [
          fromKubernetes(
            `the file has resourceVersion ${manifest.resourceVersion}, and the live object ${run?.resourceVersion}`,
          ),
        ],
        help: "Compare the two with kubectl diff, then remove resourceVersion and uid from the file.",
      })),
});

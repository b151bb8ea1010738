import { defineRefusalRule } from "../refusal.js";

export const kindNotServed = defineRefusalRule({
  id: "kube/kind-not-served",
  layer: "version",
  page: {
    title: "The cluster does not serve this kind in this version",
    cause:
      "The CRD is not installed, or it lacks the version that the file names. kubectl says `no matches for kind`. The finding lists the versions that are served. A CRD that the same files create counts as installed.",
    fix: "Use a version that is served, or install or upgrade the mesh's CRDs first.",
  },
  refuser: () => "The API server",
  help: "Correct apiVersion and kind, or install the CRD that has them.",
});

import { configOf } from "../../../mesh/envoy/config.js";
import { dumpOf } from "../../../mesh/envoy/sync.js";
import { suggestion } from "../../../support/nearest.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { checkCertain, endingDraft, legs } from "../call-subjects.js";

export const callNoCluster = defineRule({
  id: "envoy/call-no-cluster",
  axis: "behavior",
  stage: "route",
  stream: "cds",
  views: ["held"],
  page: {
    title: "The route names a cluster that Envoy does not have",
    cause: "Envoy accepts such a route over RDS, and answers its calls with 503 and the flag NC.",
    fix: "Correct the name, or serve the cluster before the route.",
  },
  subjects: legs,
  check(subject, evidence) {
    const { name, ending, share, place } = subject.leg;
    if (ending?.why !== "no-cluster") return [];
    if (place.path.at(-1) === "cluster_header") {
      const unnamed = { ...ending, detail: name ? ending.detail : "it lacks the header that names its cluster" };
      checkCertain(subject, unnamed);
      return [endingDraft(subject, unnamed, "Send that header with a cluster's name.")];
    }
    const names = configOf(dumpOf(subject.proxy, evidence))
      .all("cds")
      .map((cluster) => cluster.name);
    const seen = names.length > 0 ? `its clusters are ${listOf(names, 6)}` : "it has no active cluster";
    return [
      endingDraft(subject, ending, `${suggestion(name, names)}Correct the name, or add the cluster.`, [seen], share),
    ];
  },
});

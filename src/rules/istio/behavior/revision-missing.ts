import { ALL_NAMESPACES, get, NAMESPACES } from "../../../evidence/kube-queries.js";
import { istiodRef } from "../../../mesh/istio/control-plane.js";
import { outageOf } from "../../../mesh/istio/sync/outage.js";
import { somePods } from "../../../mesh/kube/pods.js";
import { refOf, shortName, withField } from "../../../mesh/kube/refs.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes, restart } from "../../wording.js";
import { ends } from "../subjects.js";
import { scopesOf, WITHOUT_UPDATES } from "../sync-subjects.js";

const LABEL = "istio.io/rev";

export const revisionMissing = defineRule({
  id: "istio/revision-missing",
  axis: "behavior",
  stage: "control-plane",
  views: ["declared", "held"],
  explains: [...WITHOUT_UPDATES, "istio/proxy-disconnected"],
  page: {
    title: "A pod belongs to a revision that has no istiod",
    cause:
      "A pod keeps the revision that injected it, also after its namespace or a tag has moved on. Once that revision is uninstalled, its proxy lives on its last config until its certificate expires.",
    fix: "Point `istio.io/rev` at a revision or tag that exists, and restart the workload.",
  },
  subjects: ends,
  check(end, evidence) {
    const { install, owner, pods, podCount } = end;
    const outage = outageOf(install, [end], evidence);
    if (outage?.type !== "uninstalled") return [];
    const [{ metadata }] = pods;
    const namespace = evidence.maybe(get(NAMESPACES, ALL_NAMESPACES, metadata.namespace));
    const isPinned = metadata.labels[LABEL] === install.revision;
    const label = isPinned
      ? withField(owner, `spec.template.metadata.labels["${LABEL}"]`)
      : namespace?.metadata.labels[LABEL] === install.revision
        ? refOf(namespace, `metadata.labels["${LABEL}"]`)
        : undefined;
    return [
      {
        culprit: label ?? owner,
        alternatives: [owner, istiodRef(install)],
        effect: "inert",
        scopes: scopesOf(end, pods, evidence),
        message: `Revision ${install.revision} has no istiod, so the proxy in ${somePods(pods, podCount)} of ${shortName(owner)} gets no updates.`,
        evidence: [fromKubernetes(`the revisions in ${install.namespace} are: ${listOf(outage.revisions)}`)],
        help: label
          ? "Point the label at a revision that exists, then restart the workload."
          : "Restart it, so that a present revision injects it.",
        kubectl: label ? undefined : restart(owner, pods, podCount),
      },
    ];
  },
});

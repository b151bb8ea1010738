import { installValues } from "../../../evidence/linkerd/resources.js";
import { somePods } from "../../../mesh/kube/pods.js";
import { shortName } from "../../../mesh/kube/refs.js";
import { annotationSource } from "../../../mesh/kube/workloads.js";
import { readControlPlane } from "../../../mesh/linkerd/control-plane.js";
import { proxyVersion } from "../../../mesh/linkerd/proxy.js";
import { minorVersion } from "../../../mesh/linkerd/versions.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes, restart } from "../../wording.js";
import { unsampledGroups } from "../subjects.js";

const PINNED_VERSION = "config.linkerd.io/proxy-version";

export const versionSkew = defineRule({
  id: "linkerd/version-skew",
  axis: "identity",
  stage: "caller",
  views: ["declared"],
  page: {
    title: "A proxy's version is too far from the control plane's",
    cause:
      "The control plane may be one 2.x release ahead of a proxy, and never behind it. Edge versions count as the 2.x release that they include. A version that is neither, such as a private tag, is not compared.",
    fix: "Restart the workload, and remove any `config.linkerd.io/proxy-version` that pins it.",
  },
  subjects: unsampledGroups,
  check({ install, owner, pods, podCount }, evidence) {
    const version = readControlPlane(install, installValues(install.namespace), evidence)?.linkerdVersion;
    const control = minorVersion(version);
    if (control === undefined) return [];
    const skewed = pods.filter((pod) => ![0, 1].includes(control - (minorVersion(proxyVersion(pod)) ?? control)));
    const [pod] = skewed;
    if (!pod) return [];
    const isPinned = PINNED_VERSION in pod.metadata.annotations;
    return [
      {
        culprit: isPinned ? annotationSource(pod, PINNED_VERSION, evidence) : owner,
        effect: "later",
        message: `The proxy in ${somePods(skewed, podCount)} of ${shortName(owner)} is outside the supported skew, so it may ignore or misread config.`,
        evidence: [fromKubernetes(`it runs ${proxyVersion(pod)}, and the control plane ${version}`)],
        help: isPinned ? "Remove the pinned version." : "Restart it, to inject the present proxy.",
        kubectl: isPinned ? undefined : restart(owner, skewed, podCount),
      },
    ];
  },
});

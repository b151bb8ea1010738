import { mapTogether, optional } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { Container, Pod } from "../../../evidence/kube-objects.js";
import { readyReplicasOf } from "../../../mesh/istio/control-plane.js";
import type { End } from "../../../mesh/istio/ends.js";
import { dumpOf } from "../../../mesh/istio/hops.js";
import { isProxyRunning, proxyContainer } from "../../../mesh/istio/proxy.js";
import { syncOf } from "../../../mesh/istio/sync.js";
import { isReady, somePods } from "../../../mesh/kube/pods.js";
import { shortName } from "../../../mesh/kube/refs.js";
import { unique } from "../../../support/collections.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { fromProxies, restart } from "../../wording.js";
import { unsampledEnds } from "../subjects.js";

const tagOf = (container: Container | undefined): string | undefined =>
  /:(1\.\d+\.\d+)[^:/]*(@|$)/.exec(container?.image ?? "")?.[1];

const minorOf = (version: string | undefined): number => Number(/^1\.(\d+)\b/.exec(version ?? "")?.[1]);

/** istiod goes by what the proxy says of itself. */
function proxyVersion(pod: Pod, { call, install }: End, evidence: Evidence): string | undefined {
  const known = optional(() => syncOf(pod, install, evidence))?.version;
  if (known) return known;
  const dump = call && isProxyRunning(pod) && isReady(pod) ? optional(() => dumpOf(pod, evidence)) : undefined;
  const said = dump?.bootstrap?.node?.metadata?.ISTIO_VERSION;
  return typeof said === "string" ? said : tagOf(proxyContainer(pod));
}

export const versionSkew = defineRule({
  id: "istio/version-skew",
  axis: "identity",
  stage: "caller",
  views: ["declared", "held"],
  page: {
    title: "A proxy's version is too far from istiod's",
    cause:
      "istiod may be one minor release ahead of a proxy, and never behind it. Beyond that it may send config that the proxy rejects or misreads. istiod's version is its image's tag, so this needs rights in its namespace, and an image without a release's tag is not compared.",
    fix: "Restart the workload, and remove any `sidecar.istio.io/proxyImage` that pins its proxy.",
  },
  subjects: unsampledEnds,
  check(end, evidence) {
    const { install, owner, pods, podCount } = end;
    const versions = unique(
      readyReplicasOf(install, evidence).flatMap(
        ({ spec }) => tagOf(spec.containers.find(({ name }) => name === "discovery")) ?? [],
      ),
    );
    if (versions.length === 0) return [];
    const skewed = mapTogether(pods, (pod) => ({ pod, version: proxyVersion(pod, end, evidence) })).filter(
      ({ version }) =>
        versions.every((control) => minorOf(control) < minorOf(version) || minorOf(control) > minorOf(version) + 1),
    );
    if (skewed.length === 0) return [];
    const affected = skewed.map(({ pod }) => pod);
    const theirs = unique(skewed.flatMap(({ version }) => version ?? []));
    return [
      {
        culprit: owner,
        effect: "later",
        message: `The proxy in ${somePods(affected, podCount)} of ${shortName(owner)} is outside the supported skew, so it may reject or misread config.`,
        evidence: [fromProxies(affected, `runs ${listOf(theirs)}, and istiod ${listOf(versions)}`)],
        help: "Remove anything that pins its proxy's image, and restart it to inject the present one.",
        kubectl: restart(owner, affected, podCount),
      },
    ];
  },
});

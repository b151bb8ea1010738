import { flatMapTogether, together } from "../../../evidence/attempt.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { isCompared } from "../../../mesh/istio/call.js";
import { readyReplicasOf } from "../../../mesh/istio/control-plane.js";
import { replicaFor } from "../../../mesh/istio/served.js";
import { installFor, lastingDifferences, servedParts } from "../../../mesh/istio/sync/path-drift.js";
import { unlessGone } from "../../../mesh/kube/pods.js";
import { namesOf, refOf } from "../../../mesh/kube/refs.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { hops } from "../subjects.js";
import { WITNESSES } from "../sync-subjects.js";
import { differenceText } from "../sync-wording.js";

const templateOf = ({ metadata }: Pod): string | undefined => metadata.labels["pod-template-hash"];

export const replicasDisagree = defineRule({
  id: "istio/replicas-disagree",
  axis: "behavior",
  stage: "control-plane",
  views: ["served"],
  explains: WITNESSES,
  isOfTransit: true,
  page: {
    title: "Replicas of istiod serve different config to one proxy",
    cause:
      "Each replica is asked as one proxy of each step of the call, and what they serve on its way is compared. A proxy moves between replicas every half hour, so the call works on some pods and at some times only. While istiod is rolled out, old and new replicas are not compared. It needs port 15010.",
    fix: "Delete the replica that differs from the others. Of two, replace both, one at a time.",
  },
  subjects: hops,
  check(hop, evidence) {
    const { pod, call } = hop;
    const install = installFor(pod, call);
    const replicas = readyReplicasOf(install, evidence);
    if (replicas.length < 2 || !isCompared(pod, call)) return [];
    const own = replicaFor(pod, install, evidence);
    const peers = replicas.filter((each) => each !== own && templateOf(each) === templateOf(own));
    const others = flatMapTogether(peers, (replica) => {
      const found = unlessGone(replica, evidence, () =>
        lastingDifferences(
          (sample) =>
            together(
              () => servedParts(hop, pod, own, sample),
              () => servedParts(hop, pod, replica, sample),
            ),
          evidence,
        ),
      );
      return found?.length ? [{ replica, found }] : [];
    });
    if (others.length === 0) return [];
    const differing = others.map(({ replica }) => replica);
    const alike = [own, ...peers.filter((each) => !differing.includes(each))];
    const isTie = alike.length === differing.length;
    const odd = isTie ? [...alike, ...differing] : alike.length < differing.length ? alike : differing;
    const names = namesOf(odd).toSorted();
    const [first = own] = odd;
    return [
      {
        culprit: topOwner(own, evidence),
        alternatives: odd.map((each) => refOf(each)),
        effect: "inert",
        stream: others[0]?.found[0]?.type,
        message: `istiod serves other config for this call from ${listOf(names)} than from ${isTie ? "one another" : "its other replicas"}, so the outcome depends on where a proxy is connected.`,
        evidence: others.flatMap(({ replica, found }) =>
          found.map((each) => ({
            source: `asked as ${pod.metadata.name}`,
            detail: differenceText(each, own.metadata.name, replica.metadata.name),
          })),
        ),
        help: isTie ? "Nothing says which is right. Replace each, one at a time." : "Replace it.",
        kubectl: ["delete", "pod", first.metadata.name],
      },
    ];
  },
});

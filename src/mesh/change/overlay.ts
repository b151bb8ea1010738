import { derived, type Evidence, type Lens } from "../../evidence/evidence.js";
import type { KubeObject } from "../../evidence/kube-objects.js";
import { ALL_NAMESPACES } from "../../evidence/kube-queries.js";
import { installValues } from "../../evidence/linkerd/resources.js";
import type { Change } from "../../evidence/manifest.js";
import { gap, observed } from "../../evidence/observation.js";
import type { ObjectsAsked } from "../../evidence/query.js";
import { pairsIn } from "../../support/text.js";
import { allNamed, fullName, refOf } from "../kube/refs.js";
import { USUAL_NAMESPACE } from "../linkerd/install.js";
import { predictedStatuses } from "../linkerd/predicted-status.js";
import { otherDomainIn } from "../linkerd/profile-names.js";
import { fewLists, inNamespace, passingGaps } from "../sweep/lens.js";
import { applied } from "./applied.js";
import { rewrittenSlices, rolledPods } from "./offspring.js";
import { type Proposal, proposalOf } from "./proposal.js";

/** The cluster as it is, and as it would be. No second sample is taken of either, since one of them does not exist. */
export interface Worlds {
  before: Evidence;
  after: Evidence;
  /** As `after`, with the statuses that Linkerd's policy controller would write. */
  afterOnLinkerd: Evidence;
}

const OFFLINE = gap("not-collected", "no cluster was asked");
const NOT_YET = gap("not-collected", "no control plane has been given these objects");

function emptyCluster({ objects }: Proposal, meshNamespace = USUAL_NAMESPACE): Lens {
  const [settings, clusterDomain] = [installValues(meshNamespace).key, otherDomainIn(objects)];
  return ({ key, objects: asked }) => {
    if (key === settings && clusterDomain) return observed({ clusterDomain });
    if (!asked || asked.resource.plural === "configmaps") return OFFLINE;
    return observed(asked.name === undefined ? [] : null);
  };
}

const withoutStreams: Lens = ({ request }) =>
  request.probe === "grpc" || request.probe === "xds" ? NOT_YET : undefined;

function asked(objects: readonly KubeObject[], { namespace, name, labelSelector, fieldSelector }: ObjectsAsked) {
  const [field, value] = fieldSelector?.split("=") ?? ["metadata.name", name];
  if (field !== "metadata.name") return [];
  const near = namespace === ALL_NAMESPACES ? objects : inNamespace(objects, namespace);
  const wanted = pairsIn(labelSelector ?? "", ",").filter(([key]) => key !== "");
  return (value === undefined ? near : allNamed(near, value)).filter(({ metadata: { labels } }) =>
    wanted.every(([key, label]) => key in labels && (label === "" || labels[key] === label)),
  );
}

function laidOver({ byResource }: Proposal): Lens {
  return (query, evidence) => {
    const written = query.objects ? asked(byResource.get(query.objects.resource) ?? [], query.objects) : [];
    if (written.length === 0) return undefined;
    const answer = evidence.observe(query);
    if (!answer.ok) return answer;
    const keyOf = (object: KubeObject): string => fullName(refOf(object));
    const live = new Map([answer.value ?? []].flat().map((each) => [keyOf(each as KubeObject), each as KubeObject]));
    const now = new Date(evidence.now).toISOString().replace(/\.\d+/, "");
    for (const object of written) live.set(keyOf(object), applied(object, live.get(keyOf(object)), now));
    const all = [...live.values()];
    return observed(query.objects?.name === undefined ? all : all[0]);
  };
}

export const worldsOf = derived((change: Change, evidence): Worlds => {
  const proposal = proposalOf(change);
  const cluster = change.offline ? emptyCluster(proposal, change.meshNamespace) : fewLists(false);
  const before = evidence.through(cluster).through(withoutStreams).frozen();
  const after = [laidOver(proposal), rolledPods(proposal, before), rewrittenSlices(proposal, before)]
    .reduce((beneath, lens) => beneath.through(passingGaps(lens)), before)
    .frozen();
  return { before, after, afterOnLinkerd: after.through(passingGaps(predictedStatuses(proposal.objects))).frozen() };
});

import { attempt, unwrap } from "../../evidence/attempt.js";
import { configDump } from "../../evidence/envoy/admin.js";
import type { ResourceSet } from "../../evidence/envoy/resources.js";
import { dummyFor } from "../../evidence/envoy/subscription.js";
import { Evidence } from "../../evidence/evidence.js";
import type { KubeObject, Pod, Service } from "../../evidence/kube-objects.js";
import type { Recording } from "../../evidence/recording.js";
import { isLive, isReady } from "../../mesh/kube/pods.js";
import { fullName, refOf } from "../../mesh/kube/refs.js";
import { topOwner, workloadsOf } from "../../mesh/kube/workloads.js";
import { installOf } from "../../mesh/linkerd/install.js";
import { isMeshed } from "../../mesh/linkerd/proxy.js";
import { fewLists } from "../../mesh/sweep/lens.js";
import { groupBy, isRecord } from "../../support/collections.js";
import type { HolderContent } from "../content/content.js";
import { envoyContent } from "../content/envoy.js";
import { agreed } from "../content/holder.js";
import { inboundContent, serviceContent } from "../content/linkerd.js";
import { contentFrom, envoyHolder, type Reader } from "../content/live.js";
import { failedLists, recordedObjects } from "./recorded-objects.js";
import { recordedAnswers } from "./recorded-streams.js";
import { holderIn, type Side } from "./side.js";

const PODS_DIFFER = "its pods differ in it";

/** The ready ones, if there are any, since only they carry traffic. */
function carrying<T>(items: [T, ...T[]], podOf: (item: T) => Pod | undefined): [T, ...T[]] {
  const [first, ...rest] = items.filter((item) => {
    const pod = podOf(item);
    return pod && isReady(pod);
  });
  return first ? [first, ...rest] : items;
}

function envoyReaders({ command, entries }: Recording<unknown>, pods: readonly Pod[], evidence: Evidence): Reader[] {
  // What is served counts only where nothing was read of what is held.
  const wanted = command === "xds get" ? /^xds (.+)$/ : /^envoy-config (.+)$/;
  const byName = groupBy(pods, ({ metadata }) => `${metadata.namespace}/${metadata.name}`);
  const dumps = [...entries.keys()].flatMap((key) => {
    const subject = wanted.exec(key)?.[1];
    if (subject === undefined || / #\d+$/.test(key)) return [];
    const [pod] = byName.get(subject.replace(/:\d+$/, "").replace(/^.* as (.+)\.([^.]+)$/, "$2/$1")) ?? [];
    const dump = attempt((): ResourceSet => evidence.need({ ...configDump({ address: subject }), key }));
    const unowned = (): string => (dump.ok ? holderIn(dump.value, subject) : envoyHolder(subject));
    return [{ pod, dump, holder: pod ? fullName(topOwner(pod, evidence)) : unowned() }];
  });
  return [...groupBy(dumps, ({ holder }) => holder)].map(([holder, all]): Reader => {
    const read = (): HolderContent => {
      const [first, ...others] = carrying(all, ({ pod, dump }) => (dump.ok ? pod : undefined));
      const contentIn = ({ pod, dump }: typeof first): HolderContent => {
        const ips = pod?.status.ips ?? [];
        const addresses = command === "xds get" ? ips.map(dummyFor) : ips;
        return envoyContent(unwrap(dump), { bodies: "compared", addresses });
      };
      return agreed([contentIn(first), ...others.map(contentIn)], PODS_DIFFER);
    };
    return [holder, read];
  });
}

function linkerdReaders({ entries, question }: Recording<unknown>, all: KubeObject[], evidence: Evidence): Reader[] {
  const answers = recordedAnswers(entries.keys(), evidence);
  // The control plane's own pods are listed by a label, and so are only some of their namespace's.
  const isListed = ({ metadata }: Pod): boolean =>
    entries.has(`list pods ${metadata.namespace}`) || entries.has("list pods *");
  const pods = ofKind<Pod>("Pod", all).filter((pod) => isMeshed(pod) && isLive(pod) && isListed(pod));
  const chosen = isRecord(question) && typeof question.meshNamespace === "string" ? question.meshNamespace : undefined;
  const setting = { install: installOf(pods, chosen, evidence), answers, evidence, keepsBodies: true };
  const meshed = new Set(pods.map(({ metadata }) => metadata.namespace));
  const services = ofKind<Service>("Service", all).filter(
    (service) =>
      service.spec.type !== "ExternalName" && (answers.has(service) || meshed.has(service.metadata.namespace)),
  );
  const inboundOf = (members: Pod[]): HolderContent => {
    const contents = carrying(members as [Pod, ...Pod[]], (pod) => pod).map((pod) => inboundContent(pod, setting));
    // A pod that a replica was asked about says more than one that is only modelled.
    const served = contents.filter(({ resources }) => Object.values(resources).some(({ isDeclared }) => !isDeclared));
    return agreed((served.length > 0 ? served : contents) as [HolderContent, ...HolderContent[]], PODS_DIFFER);
  };
  return [
    ...services.map((service): Reader => [fullName(refOf(service)), () => serviceContent(service, setting)]),
    ...workloadsOf(pods, evidence).map(({ ref, pods: members }): Reader => [fullName(ref), () => inboundOf(members)]),
  ];
}

function ofKind<T extends KubeObject>(kind: string, all: readonly KubeObject[]): T[] {
  return all.filter((object) => object.kind === kind && object.apiVersion === "v1") as T[];
}

/** Whatever a recording holds, whichever command made it. */
export function recordingSide(name: string, recording: Recording<unknown>): Side {
  const evidence = new Evidence(recording);
  const isWide = recording.entries.has("list pods *");
  const seen = isWide ? evidence.through(fewLists(true)) : evidence;
  const { all, written } = recordedObjects(recording);
  const content = contentFrom([
    ...envoyReaders(recording, ofKind<Pod>("Pod", all), seen),
    ...linkerdReaders(recording, all, seen),
  ]);
  return {
    type: "recording",
    name,
    at: recording.capturedAt,
    content: { ...content, unlisted: failedLists(recording) },
    objects: written,
  };
}

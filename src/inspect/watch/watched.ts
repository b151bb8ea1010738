import type { Message } from "@bufbuild/protobuf";
import { flatMapTogether, optional } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Asker } from "../../evidence/linkerd/apis.js";
import type { Metrics } from "../../evidence/metrics.js";
import type { Install } from "../../mesh/linkerd/install.js";
import type { HttpRequest } from "../../mesh/linkerd/request-match.js";
import { hostPort } from "../../support/ip.js";
import { dialsOf } from "../dials.js";
import { expectedEndpoints } from "../endpoints.js";
import { backendTargets, type InboundTarget, workloadTargets } from "../inbound-targets.js";
import type { Inquiry, ViewName } from "../inquiry.js";
import { type Conclusion, Remarks } from "../remarks.js";
import { type Replica, requestTo, type Setting, settingOf } from "../setting.js";
import { getTopic, inboundTopic, outboundTopic, profileTopic, type Topic } from "../topics.js";

/** A stream to hold open on every replica, as plain data so that it can be recorded. */
export type Watched =
  | { api: "Get"; authority: string; asker: Asker }
  /** With `aside`, it is followed only to learn whether it overrides the outbound policy. */
  | { api: "GetProfile"; host: string; port: number; asker: Asker; aside?: boolean }
  | { api: "OutboundPolicy"; host: string; port: number; asker: Asker; request?: HttpRequest }
  | ({ api: "InboundPolicy" } & InboundTarget);

export interface WatchPlan {
  install?: Install;
  replicas: Replica[];
  watched: Watched[];
  remarks: Conclusion;
}

export function topicOf(watched: Watched): Topic<Message, unknown> {
  if (watched.api === "Get") return getTopic(watched.authority, watched.asker);
  if (watched.api === "InboundPolicy") return inboundTopic(watched.server);
  return (watched.api === "GetProfile" ? profileTopic : outboundTopic)(watched.host, watched.port, watched.asker);
}

/** No API reads the name of the caller's pod, so a stream outlives that pod. */
export function keyOf(watched: Watched): string {
  return JSON.stringify("asker" in watched ? { ...watched, asker: { ...watched.asker, pod: undefined } } : watched);
}

function watchedIn(setting: Setting): Watched[] {
  const { view } = setting;
  const { target } = setting.inquiry;
  const inbound = (targets: InboundTarget[]): Watched[] => targets.map((each) => ({ api: "InboundPolicy", ...each }));
  if (target.type === "workload") return inbound(workloadTargets(target, setting));
  return flatMapTogether(dialsOf(setting), (dial): Watched[] => {
    const { host, askedHost, port, asker } = dial;
    if (view === "endpoints") return [{ api: "Get", authority: hostPort(host, port), asker }];
    const about = { host: askedHost, port, asker };
    if (view === "profile") return [{ api: "GetProfile", ...about }];
    return [
      { api: "OutboundPolicy", ...about, request: requestTo(host, setting) },
      { api: "GetProfile", ...about, aside: true },
      ...inbound(backendTargets(dial, setting)),
    ];
  });
}

/** Which streams to hold, and on which replicas, as the cluster stands. */
export function planWatch(view: ViewName, inquiry: Inquiry, evidence: Evidence): WatchPlan {
  const remarks = new Remarks();
  const setting = remarks.orUnknown(() => settingOf(view, inquiry, evidence, remarks));
  const watched = setting && remarks.orUnknown(() => watchedIn(setting));
  const { install, replicas = [] } = setting ?? {};
  return { install, replicas, watched: watched ?? [], remarks: remarks.conclude() };
}

/** Whether the EndpointSlices back a silent Get. */
export function hasEmptySlices(watched: Watched, install: Install | undefined, evidence: Evidence): boolean {
  if (watched.api !== "Get") return false;
  return optional(() => expectedEndpoints(watched.authority, watched.asker, install, evidence))?.silence === true;
}

/** How often the destination controller has aborted streams like this one. */
export function overflowCount(watched: Watched, metrics: Metrics): number {
  if (watched.api === "Get") return metrics.total("endpoint_updates_queue_overflow", { service: watched.authority });
  const port = "port" in watched ? String(watched.port) : "";
  return (
    metrics.total("profile_updates_queue_overflow", { port }) + metrics.total("endpoint_profile_updates_queue_overflow")
  );
}

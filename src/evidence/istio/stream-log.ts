import { redactText } from "../envoy/redact.js";
import type { KubeObject } from "../kube-objects.js";
import type { Query } from "../query.js";

/** The last thing that a proxy's log says of its stream to istiod. */
export interface StreamEvent {
  isOpen: boolean;
  /** Why it closed, in gRPC's words. */
  reason?: string;
}

const OPENED = /\txdsproxy\tconnected to (delta )?upstream XDS server/;
const CLOSED =
  /\t(?:xdsproxy\tupstream terminated with unexpected error|\w+ gRPC config stream to xds-grpc closed[^:\t]*:) ([^\t]*)/;

function eventIn(line: string): StreamEvent[] {
  if (OPENED.test(line)) return [{ isOpen: true }];
  const reason = CLOSED.exec(line)?.[1];
  return reason === undefined
    ? []
    : [{ isOpen: false, reason: redactText(reason.replace(/^\d+, |\{via_upstream\}$|"/g, "")).slice(0, 400) }];
}

/** Null where the end of the log says nothing of it. No other line is kept, since the access log is among them. */
export function lastStreamEvent({ metadata: { namespace, name } }: KubeObject): Query<StreamEvent | null> {
  const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/pods/${encodeURIComponent(name)}/log`;
  return {
    key: `log ${namespace}/${name} xds-stream`,
    what: `proxy-log ${namespace}/${name}`,
    request: { probe: "kube", asText: true, paths: [`${path}?container=istio-proxy&tailLines=2000`] },
    keep(answer) {
      if (typeof answer !== "string") throw new Error("the pod is gone");
      return answer.split("\n").flatMap(eventIn).at(-1) ?? null;
    },
    decode: (kept) => kept as StreamEvent | null,
  };
}

import { create, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { type FilterSchema, SubscriptionSchema } from "../../../schema/generated/tap_pb.js";
import { isRecord } from "../../support/collections.js";
import type { Query } from "../query.js";
import { absentOr, either, listOfEach, shape, text } from "../question-shape.js";
import type { TapQuestion } from "./tap-question.js";

const API = "/apis/tap.linkerd.io/v1alpha1";

/** `type` is a kind in lower case. A namespace has its own name in `name`, and no `namespace`. */
export interface TapResource {
  type: string;
  namespace: string;
  name: string;
}

export interface TapSubscription {
  path: string;
  body: Uint8Array;
}

/** What happened on a tap stream, `atMs` after it was opened. A frame is a redacted event in base64. */
export type TapStep = { atMs: number } & ({ frame: string } | { broke: string; help?: string });

export interface TapCapture {
  steps: TapStep[];
  durationMs: number;
  /** Why the tap was ended, in words. */
  stoppedBy: string;
}

const time = (value: unknown): boolean => typeof value === "number" && value >= 0;
const step = either(shape({ atMs: time, frame: text }), shape({ atMs: time, broke: text, help: absentOr(text) }));

export function isTapCapture(value: unknown): value is TapCapture {
  return shape({ steps: listOfEach(step), durationMs: time, stoppedBy: text })(value);
}

/** Whether viz has registered its API. A tap sends no header until its first event, so only this shows that it lives. */
export const tapApiInstalled: Query<boolean> = {
  key: "api tap.linkerd.io",
  what: "tap-api",
  request: { probe: "kube", paths: [API] },
  keep: (answer) => isRecord(answer),
  decode: (kept) => kept === true,
};

export function tapSubscription(
  resource: TapResource,
  destination: TapResource | undefined,
  { method, pathPrefix, maxRps }: Pick<TapQuestion, "method" | "pathPrefix" | "maxRps">,
): TapSubscription {
  const filters: MessageInitShape<typeof FilterSchema>[] = [];
  if (destination) filters.push({ kind: { case: "destination", value: { resource: destination } } });
  if (method) filters.push({ kind: { case: "request", value: { kind: { case: "method", value: method } } } });
  if (pathPrefix)
    filters.push({ kind: { case: "request", value: { kind: { case: "pathPrefix", value: pathPrefix } } } });
  const subscription = create(SubscriptionSchema, {
    target: { resource },
    filter: { kind: { case: "all", value: { filters } } },
    maxRps,
    // Always asked for: the headers are what tells a proxy's answer from the application's.
    extras: { http: { headers: {} } },
  });
  const { type, namespace, name } = resource;
  const scope = type === "namespace" ? [name] : [namespace, `${type}s`, name];
  return {
    path: `${API}/watch/namespaces/${scope.map(encodeURIComponent).join("/")}/tap`,
    body: toBinary(SubscriptionSchema, subscription),
  };
}

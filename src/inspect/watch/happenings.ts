import type { StreamEnd } from "../../evidence/query.js";
import type { ServedEndpoint } from "../../mesh/linkerd/endpoints-served.js";
import type { Ending } from "../endings.js";
import type { Conclusion } from "../remarks.js";
import type { Api } from "../topics.js";
import type { Watched } from "./watched.js";

/** What a watch met. These are recorded, and all that it prints is a pure function of them. */
export type Happening =
  | { type: "plan"; replicas: string[]; remarks: Conclusion }
  /** `id` stands for this stream on this replica from here on, across reconnections. */
  | { type: "follow"; id: number; replica: string; watched: Watched }
  | { type: "frame"; id: number; frame: string; first: boolean }
  /** With `empty`, the EndpointSlices say that there is nothing to send. */
  | { type: "silent"; id: number; empty: boolean }
  /** `overflows` is how far the replica's counter rose while the stream was open, if that could be read. */
  | { type: "end"; id: number; end: StreamEnd; overflows?: number }
  | { type: "cut"; id: number; why: string }
  | { type: "drop"; id: number }
  /** The moment to compare the replicas. */
  | { type: "tick" }
  /** Stands for the happenings that a full recording let go. */
  | { type: "truncated"; count: number; overflows: number }
  | { type: "stop" };

/** `at` is in Unix milliseconds. */
export type Timed = Happening & { at: number };

export type StreamNews =
  /** After a reconnection, `added` and `removed` are against the set that the last stream left. */
  | {
      type: "endpoints";
      first: boolean;
      added: ServedEndpoint[];
      removed: ServedEndpoint[];
      count: number;
      noEndpoints?: { exists: boolean };
    }
  | { type: "config"; first: boolean; added: string[]; removed: string[]; value: unknown }
  | { type: "silent"; empty: boolean }
  | ({ type: "end"; overflow?: boolean } & Ending)
  | { type: "cut"; why: string };

export type News =
  | (StreamNews & { replica: string; api: Api; subject: string })
  | { type: "replica"; replica: string; change: "joined" | "left" }
  | { type: "truncated"; count: number }
  /** "status" comes whenever the conclusion changes, and "summary" once, at the end. */
  | ({ type: "status" | "summary" } & Conclusion);

/** One line of the timeline. */
export type WatchEvent = { time: string } & News;

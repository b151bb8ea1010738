import { fromBinary } from "@bufbuild/protobuf";
import {
  type Event,
  Event_Direction,
  EventSchema,
  type Fields,
  type Method,
  type Socket,
} from "../../../schema/generated/tap_pb.js";
import type { Labels } from "../../evidence/kube-objects.js";
import type { NameValue } from "../../evidence/redactor.js";
import { GRPC_CODES, type GrpcCode } from "../../support/grpc-codes.js";
import { ipv4FromNumber, ipv6FromBigInt } from "../../support/ip.js";
import { readMs } from "./wire.js";

/** A proxy sends no event for a request whose caller hung up, so each one is given up on in the end. */
export const MOST_WAIT_MS = 30_000;
const MOST_OPEN = 5000;
const MOST_OPEN_BYTES = 32 * 1024 * 1024;
const METHODS = ["GET", "POST", "PUT", "DELETE", "PATCH", "OPTIONS", "CONNECT", "HEAD", "TRACE"];

export interface TapPeer {
  ip: string;
  port: number;
  labels: Labels;
}

/** One request as one proxy saw it. A retry is another exchange. */
export interface Exchange {
  atMs: number;
  direction: "inbound" | "outbound";
  source: TapPeer;
  destination: TapPeer;
  profileRoute?: string;
  /** Its place in the batch of requests that the tap server asked this proxy for. */
  index: number;
  /** Either may be missing because the proxy drops events when its buffer is full. */
  request?: { method: string; authority: string; path: string; headers: NameValue[] };
  response?: { status: number; latencyMs?: number; headers: NameValue[] };
  end?: { answered: boolean; durationMs?: number; grpcStatus?: GrpcCode; resetCode?: number; trailers: NameValue[] };
  /** How long it was watched, when it was given up on. */
  waitedMs?: number;
}

export function headerOf(headers: readonly NameValue[] | undefined, wanted: string): string | undefined {
  return headers?.find(([name]) => name === wanted)?.[1];
}

function peerOf(socket: Socket | undefined, labels: Labels = {}): TapPeer {
  const family = socket?.ip?.family;
  const v6 = family?.case === "v6" ? ipv6FromBigInt((family.value.high << 64n) | family.value.low) : "";
  return { ip: family?.case === "v4" ? ipv4FromNumber(family.value) : v6, port: socket?.port ?? 0, labels };
}

const pairsOf = (fields: Fields | undefined): NameValue[] =>
  (fields?.fields ?? []).map(({ name, value }) => [name, value.case === "text" ? value.value : ""]);

const methodOf = (method: Method | undefined): string =>
  (method?.kind.case === "known" ? METHODS[method.kind.value] : method?.kind.value) ?? "?";

function addStep(exchange: Exchange, step: NonNullable<Event["step"]>["kind"]): void {
  if (step.case === "request") {
    const { method, authority, path, headers } = step.value;
    exchange.request = { method: methodOf(method), authority, path, headers: pairsOf(headers) };
  } else if (step.case === "response") {
    const { status, latency, headers } = step.value;
    exchange.response = { status, latencyMs: readMs(latency), headers: pairsOf(headers) };
  } else if (step.case === "end") {
    const { duration, sinceResponse, outcome, trailers } = step.value;
    exchange.end = {
      answered: sinceResponse !== undefined || exchange.response !== undefined,
      durationMs: readMs(duration),
      grpcStatus: outcome?.kind.case === "grpcStatus" ? (GRPC_CODES[outcome.kind.value] ?? "Unknown") : undefined,
      resetCode: outcome?.kind.case === "resetCode" ? outcome.kind.value : undefined,
      trailers: pairsOf(trailers),
    };
  }
}

/** Joins a request's three events. Each method returns the exchanges that it finished or gave up on. */
export class ExchangeJoiner {
  readonly #open = new Map<string, { exchange: Exchange; bytes: number }>();
  #bytes = 0;

  /** Throws if `frame`, in base64, is no tap event. */
  add(frame: string, atMs: number): Exchange[] {
    const event = fromBinary(EventSchema, Buffer.from(frame, "base64"));
    const step = event.step?.kind;
    if (!step?.case) throw new Error("it holds no HTTP event");
    const { batch = 0, index = 0n } = step.value.id ?? {};
    const source = peerOf(event.source, event.sourceLabels?.values);
    const destination = peerOf(event.destination, event.destinationLabels?.values);
    const direction = event.direction === Event_Direction.INBOUND ? "inbound" : "outbound";
    // Each proxy numbers its requests from zero, so the id alone repeats across pods.
    const key = [direction, source.ip, source.port, destination.ip, destination.port, batch, index].join(" ");
    const profileRoute = event.routeLabels?.values.route;
    const entry = this.#open.get(key) ?? {
      exchange: { atMs, direction, source, destination, profileRoute, index: Number(index) },
      bytes: 0,
    };
    this.#open.set(key, entry);
    addStep(entry.exchange, step);
    entry.bytes += frame.length;
    this.#bytes += frame.length;
    if (step.case !== "end")
      return this.#giveUp(atMs, () => this.#open.size > MOST_OPEN || this.#bytes > MOST_OPEN_BYTES);
    this.#open.delete(key);
    this.#bytes -= entry.bytes;
    return [entry.exchange];
  }

  expire(nowMs: number): Exchange[] {
    return this.#giveUp(nowMs, ({ atMs }) => nowMs - atMs >= MOST_WAIT_MS);
  }

  flush(nowMs: number): Exchange[] {
    return this.#giveUp(nowMs, () => true);
  }

  /** Oldest first, for as long as `isDue` holds. */
  #giveUp(nowMs: number, isDue: (oldest: Exchange) => boolean): Exchange[] {
    const abandoned: Exchange[] = [];
    for (const [key, { exchange, bytes }] of this.#open) {
      if (!isDue(exchange)) break;
      this.#open.delete(key);
      this.#bytes -= bytes;
      abandoned.push({ ...exchange, waitedMs: Math.min(nowMs - exchange.atMs, MOST_WAIT_MS) });
    }
    return abandoned;
  }
}

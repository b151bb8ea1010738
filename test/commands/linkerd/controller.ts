import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type Http2Session, type ServerHttp2Stream } from "node:http2";
import type { AddressInfo } from "node:net";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import type { StreamCapture } from "../../../src/evidence/query.js";
import { parseRecording } from "../../../src/evidence/recording.js";
import type { Timed } from "../../../src/inspect/watch/happenings.js";
import { GRPC_CODES, type GrpcCode } from "../../../src/support/grpc-codes.js";

// A local gRPC server, and the frames that test/live/linkerd-streams.live.ts captured from a real mesh.

export const recordingPath = (name: string): string =>
  fileURLToPath(new URL(`../../recordings/streams/${name}.json`, import.meta.url));

function observation(name: string, keyPart: string): unknown {
  const { entries } = parseRecording(readFileSync(recordingPath(name), "utf8"), name);
  const found = [...entries].find(([key]) => key.includes(keyPart))?.[1].read();
  if (!found?.ok) throw new Error(`${name} holds no ${keyPart}`);
  return found.value;
}

export const captured = (name: string, method: string): StreamCapture =>
  observation(name, `${method} `) as StreamCapture;
export const happenings = (name: string): Timed[] => observation(name, "watch") as Timed[];
export const watchedFrames = (name: string): string[] =>
  happenings(name).flatMap((each) => (each.type === "frame" ? [each.frame] : []));

export class Call {
  #trailers = {};

  constructor(
    readonly method: string,
    /** The request's bytes as text, which is enough to find a name or a token in it. */
    readonly request: string,
    private readonly stream: ServerHttp2Stream,
  ) {
    stream.on("wantTrailers", () => stream.sendTrailers(this.#trailers));
  }

  send({ frames, end }: StreamCapture): void {
    const { stream } = this;
    if (stream.destroyed || (frames.length === 0 && !end)) return;
    if (!stream.headersSent) stream.respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
    for (const frame of frames) {
      const message = Buffer.from(frame, "base64");
      const prefix = Buffer.alloc(5);
      prefix.writeUInt32BE(message.length, 1);
      stream.write(Buffer.concat([prefix, message]));
    }
    if (!end) return;
    this.#trailers = { "grpc-status": GRPC_CODES.indexOf(end.code), "grpc-message": encodeURIComponent(end.message) };
    stream.end();
  }

  end(code: GrpcCode, message = ""): void {
    this.send({ frames: [], end: { code, message } });
  }
}

export interface Controller {
  address: string;
  /** While set, requests are taken and none is answered. */
  hung: boolean;
  stop(): Promise<void>;
  start(): Promise<void>;
}

/** Like the real one, it refuses a malformed name and an unknown method by itself. */
export async function controller(answer: (call: Call) => void): Promise<Controller> {
  const sessions = new Set<Http2Session>();
  let port = 0;
  const server = createServer().on("session", (session) => sessions.add(session.on("error", () => {})));
  server.on("stream", (stream, headers) => {
    stream
      .on("error", () => {})
      .once("data", (request: Buffer) => {
        const call = new Call(String(headers[":path"]).split("/")[2] ?? "", request.toString(), stream);
        if (handle.hung) return;
        if (call.method === "Check") call.end("Unimplemented");
        else if (call.request.includes("\x06meshdx")) call.end("InvalidArgument", "Invalid authority: meshdx");
        else answer(call);
      });
  });
  const handle: Controller = {
    address: "",
    hung: false,
    async start() {
      await once(server.listen(port, "127.0.0.1"), "listening");
      port = (server.address() as AddressInfo).port;
      handle.address = `127.0.0.1:${port}`;
    },
    async stop() {
      for (const session of sessions) session.destroy();
      await new Promise((resolve) => server.close(resolve));
    },
  };
  await handle.start();
  onTestFinished(handle.stop);
  return handle;
}

import type { IncomingMessage } from "node:http";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";

export const MOST_BODY_BYTES = 256 * 1024 * 1024;

export async function readBody(response: IncomingMessage): Promise<string> {
  // A failure destroys the last stream too, so the loop below reports it.
  const body: Readable =
    response.headers["content-encoding"] === "gzip" ? pipeline(response, createGunzip(), () => {}) : response;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MOST_BODY_BYTES) throw new Error(`the answer is over ${MOST_BODY_BYTES / 2 ** 20} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

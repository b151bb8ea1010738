import type { IncomingMessage } from "node:http";
import { fromBinary } from "@bufbuild/protobuf";
import { RefusalSchema } from "../../schema/generated/tap_pb.js";
import type { TapSubscription } from "../evidence/linkerd/tap-api.js";
import { type Gap, gap } from "../evidence/observation.js";
import { messageOf } from "../support/errors.js";
import { readBody } from "./http-body.js";
import { refusalGap, sendToApi, transportGap } from "./kube-api.js";
import type { KubeConnection } from "./kube-connection.js";

const LENGTH_BYTES = 4;
/** An event holds one set of headers, and a proxy takes far less than this. */
const MOST_FRAME_BYTES = 4 * 1024 * 1024;
const CHECK_VIZ = "Check the tap server with: kubectl get pods -A -l linkerd.io/extension=viz,component=tap";

/** Hands over each frame, which follows its length in little-endian. Resolves with the reason that no more will come. */
async function readFrames(body: IncomingMessage, onFrame: (frame: Buffer) => Promise<void>): Promise<Gap> {
  let rest: Buffer = Buffer.alloc(0);
  let how = "the tap server ended the stream";
  const chunks = (body as AsyncIterable<Buffer>)[Symbol.asyncIterator]();
  for (;;) {
    const next = await chunks.next().catch((error: unknown) => {
      how = `the tap stream was cut (${messageOf(error)})`;
    });
    if (!next || next.done) break;
    rest = Buffer.concat([rest, next.value]);
    while (rest.length >= LENGTH_BYTES) {
      const size = rest.readUInt32LE();
      if (size > MOST_FRAME_BYTES) {
        const detail = `a tap frame claims ${size} bytes, over the limit of ${MOST_FRAME_BYTES / 2 ** 20} MiB`;
        return gap("undecodable", detail, { help: "Check that nothing between here and the API server rewrites it." });
      }
      if (rest.length < LENGTH_BYTES + size) break;
      await onFrame(rest.subarray(LENGTH_BYTES, LENGTH_BYTES + size));
      rest = rest.subarray(LENGTH_BYTES + size);
    }
  }
  return gap("unreachable", rest.length > 0 ? `${how} in the middle of a frame` : how, {
    help: `--watch subscribes again. ${CHECK_VIZ}`,
  });
}

/** The tap server reports its own errors under HTTP 200, as a header and one frame. */
async function refusalIn(response: IncomingMessage): Promise<Gap> {
  let text = String(response.headers["linkerd-error"]);
  await readFrames(response, async (frame) => {
    text = fromBinary(RefusalSchema, frame).text;
    response.destroy();
  }).catch(() => {});
  const help = text.startsWith("no pods to tap")
    ? "Tap needs running pods that were created after viz was installed. Restart them, then try again."
    : CHECK_VIZ;
  return gap("denied", `the tap server refused: ${text.trim().replace(/\s+/g, " ")}`, { help });
}

async function httpRefusal(response: IncomingMessage): Promise<Gap> {
  const refusal = refusalGap(response.statusCode, await readBody(response).catch(() => ""));
  if (response.statusCode !== 403) return { help: CHECK_VIZ, ...refusal };
  return { ...refusal, help: "Tap needs the verb watch on the subresource tap, in the API group tap.linkerd.io." };
}

/** A tap has no end of its own, so every way that this resolves is a gap. After `signal` aborts, ignore the result. */
export async function streamTap(
  connection: KubeConnection,
  { path, body }: TapSubscription,
  onFrame: (frame: Buffer) => Promise<void>,
  signal: AbortSignal,
): Promise<Gap> {
  let response: IncomingMessage;
  try {
    response = await sendToApi(connection, { method: "POST", path, body }, signal);
  } catch (error) {
    return transportGap(connection, error);
  }
  try {
    if (response.headers["linkerd-error"] !== undefined) return await refusalIn(response);
    return await (response.statusCode === 200 ? readFrames(response, onFrame) : httpRefusal(response));
  } finally {
    response.destroy();
  }
}

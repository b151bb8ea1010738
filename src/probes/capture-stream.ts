import { type Observation, observed } from "../evidence/observation.js";
import type { GrpcRequest, StreamCapture } from "../evidence/query.js";
import type { GrpcChannel } from "./grpc-channel.js";

/** A first state can come as a few frames in a row, such as a profile and then its opaque flag. */
const LINGER_MS = 10;

/** Reads a stream's present state: until it ends, a moment after its first frame, or `patienceMs` of silence. */
export function captureStream(
  channel: GrpcChannel,
  { method, message }: GrpcRequest,
  patienceMs: number,
): Promise<Observation<StreamCapture>> {
  return new Promise((resolve) => {
    const frames: string[] = [];
    const leave = (): void => {
      stream.cancel();
      resolve(observed({ frames }));
    };
    // Timers run before I/O, so after a busy spell a frame that came in time could still be unread.
    const leaveAfter = (ms: number): NodeJS.Timeout => setTimeout(() => setTimeout(leave, 5), ms).unref();
    let timer = leaveAfter(patienceMs);
    const stream = channel.stream(method, message, {
      frame(frame) {
        if (frames.push(frame.toString("base64")) > 1) return;
        clearTimeout(timer);
        timer = leaveAfter(LINGER_MS);
      },
      end(how) {
        clearTimeout(timer);
        resolve(how.ok ? observed({ frames, end: how.value }) : how);
      },
    });
  });
}

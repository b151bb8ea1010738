import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Duplex } from "node:stream";

/** Node cuts a longer socket path without a word; macOS has the lowest limit. */
const MOST_PATH_BYTES = 100;

export interface Relay {
  path: string;
  close(): void;
}

/**
 * grpc-js can only dial an address, so a tunnel is offered at a Unix socket in a private folder, which unlike a
 * loopback port no other local user can reach. The socket serves one connection and is then removed.
 */
export async function relayOnce(tunnel: Duplex): Promise<Relay> {
  const fits = Buffer.byteLength(join(tmpdir(), "meshdx-XXXXXX", "s")) <= MOST_PATH_BYTES;
  const folder = mkdtempSync(join(fits ? tmpdir() : "/tmp", "meshdx-"));
  const path = join(folder, "s");
  const close = (): void => {
    server.close();
    rmSync(folder, { recursive: true, force: true });
  };
  const server = createServer((socket) => {
    close();
    socket.on("error", () => socket.destroy()).on("close", () => tunnel.destroy());
    tunnel.on("close", () => socket.destroy());
    socket.pipe(tunnel).pipe(socket);
  });
  try {
    await once(server.listen(path), "listening");
  } catch (error) {
    close();
    throw error;
  }
  return { path, close };
}

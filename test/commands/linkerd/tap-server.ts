import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { onTestFinished } from "vitest";
import { WebSocketServer } from "ws";

export const RAW_TAP = "test/recordings/tap/raw.json.gz";

/** What a real API server sent. Bodies are in base64. */
export interface RawTap {
  objects: Record<string, string>;
  metrics: string;
  stream: { status: number; error?: string; body: string };
  refusal: RawTap["stream"];
}

export const rawTap = (): RawTap => JSON.parse(gunzipSync(readFileSync(RAW_TAP)).toString());

export function scratchFile(name: string, content?: string): string {
  const folder = mkdtempSync(join(tmpdir(), "meshdx-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  if (content !== undefined) writeFileSync(join(folder, name), content);
  return join(folder, name);
}

/** An API server on loopback for the length of one test, whose tap stream `onTap` writes. Returns its kubeconfig. */
export async function tapServer(
  onTap: (response: ServerResponse) => void,
  { objects, metrics }: RawTap,
): Promise<string> {
  const server = createServer((request, response) => {
    if (request.method === "POST") return onTap(response);
    const body = objects[request.url.replace(/[?&]limit=\d+$/, "")];
    response.writeHead(body ? 200 : 404).end(body);
  });
  // A port-forward's first message on a channel is the channel's number and the port.
  new WebSocketServer({ server }).on("connection", (socket) => {
    const answer = `HTTP/1.1 200 OK\r\ncontent-length: ${Buffer.byteLength(metrics)}\r\n\r\n${metrics}`;
    socket.on("error", () => {}).once("message", () => socket.send(Buffer.from(`\0\0\0${answer}`)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const config = {
    "current-context": "local",
    contexts: [{ name: "local", context: { cluster: "local", user: "local", namespace: "linkerd-tapped" } }],
    clusters: [{ name: "local", cluster: { server: `http://127.0.0.1:${(server.address() as AddressInfo).port}` } }],
    users: [{ name: "local", user: {} }],
  };
  return scratchFile("kubeconfig", JSON.stringify(config));
}

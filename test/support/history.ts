import { once } from "node:events";
import { Agent, createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { backendsOf, healthOf } from "../../src/change/backends.js";
import { sourcesOf } from "../../src/change/sources.js";
import type { Version } from "../../src/change/version.js";
import { scopeOf } from "../../src/evidence/watch.js";
import { ago, inWorld, type Step } from "./world.js";

export const watching = (sweep = {}) => ({
  sweeps: [{ namespace: "shop", everywhere: false, maxPods: 5, ...sweep }],
  envoys: [],
});

export function hostOf(env = {}) {
  const said = { out: "", err: "" };
  const to = (stream: "out" | "err") => (more: string) => {
    said[stream] += more;
  };
  const interrupt = new AbortController().signal;
  return { said, env, out: to("out"), err: to("err"), progress() {}, interrupt, startedAt: Date.now() };
}

/** A good version of the constructed world, as a store would give it back. */
export function versionOf(id: string, secondsAgo: number, steps: Step[], more = {}): Version {
  const { watch = watching() } = more;
  const seen = inWorld(steps, (evidence) => ({
    objects: sourcesOf(watch, evidence),
    backends: backendsOf(watch, evidence).map((each) => ({ ...each, health: healthOf(each, watch, evidence) })),
  }));
  const head = { id, recordedAt: ago(secondsAgo), by: "history", context: "world", scope: scopeOf(watch), watch };
  const verdict = { verdict: "healthy", isAccepted: true, errors: [], unknowns: [] };
  return JSON.parse(JSON.stringify({ ...head, ...verdict, ...seen, content: { holders: {} }, ...more }));
}

/** Serves ConfigMaps within the API server's limit. `onCreate` may give a status to refuse with, or lose the answer. */
export async function configMapServer() {
  const api = { maps: new Map(), onCreate: (_map): number | "lose" | undefined => undefined };
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://127.0.0.1");
    const send = (status: number, body = { kind: "Status", message: `refused with ${status}` }) =>
      void response.writeHead(status).end(JSON.stringify(body));
    if (request.method === "DELETE") return send(api.maps.delete(pathname.split("/").at(-1)) ? 200 : 404);
    if (request.method === "GET") {
      const [key, value] = searchParams.get("labelSelector").split("=");
      const items = [...api.maps.values()].filter(
        ({ metadata: { labels } }) => key in labels && (value ?? labels[key]) === labels[key],
      );
      return send(200, { kind: "ConfigMapList", items });
    }
    const map = JSON.parse(await text(request));
    const outcome = api.onCreate(map);
    if (typeof outcome === "number") return send(outcome);
    if (Buffer.from(Object.values(map.binaryData).join(""), "base64").length > 2 ** 20) return send(422);
    if (api.maps.has(map.metadata.name)) return send(409);
    map.metadata.creationTimestamp = new Date().toISOString();
    if (!searchParams.has("dryRun")) api.maps.set(map.metadata.name, map);
    return outcome === "lose" ? void response.destroy() : send(201, map);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  return Object.assign(api, {
    url,
    cluster: { connect: async () => ({ server: url, headers: {}, agent: new Agent() }) },
  });
}

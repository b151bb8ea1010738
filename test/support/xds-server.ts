import { promisify } from "node:util";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { onTestFinished } from "vitest";
import { type Resource, TYPES } from "../peers/support/resources.js";
import { jsonOf, wireOf } from "./envoy-registry.js";

const typeOf = (url) => Object.keys(TYPES).find((type) => TYPES[type] === url);
const nameOf = (resource) => resource.name ?? resource.cluster_name;
const DISCOVERY = "envoy.service.discovery.v3";

/**
 * An ADS server that does what `onRequest` says, to play one that misbehaves. How well-behaved servers act is shown
 * against a real one, in test/peers.
 */
export async function startXdsServer(onRequest) {
  const server = new Server();
  const requests = [];
  const streams = [];
  let nonce = 0;
  for (const [method, prefix] of [
    ["Stream", ""],
    ["Delta", "Delta"],
  ]) {
    const handle = (call) => {
      const bytesOf = (type, fields) =>
        wireOf(`${DISCOVERY}.${prefix}DiscoveryResponse`, { type_url: TYPES[type], nonce: `n${++nonce}`, ...fields });
      const stream = {
        call,
        index: streams.length,
        bytesOf,
        send: (type, fields) => call.write(bytesOf(type, fields)),
        push: (type, resources, version_info = "1") => stream.send(type, { version_info, resources }),
        fail: (code, details) => call.emit("error", { code, details }),
      };
      streams.push(stream);
      call.on("error", () => {});
      call.on("data", (bytes) => {
        const request = jsonOf(`${DISCOVERY}.${prefix}DiscoveryRequest`, bytes);
        requests.push(request);
        onRequest({ ...request, type: typeOf(request.type_url) }, stream);
      });
    };
    const same = (bytes) => bytes;
    server.register(
      `/${DISCOVERY}.AggregatedDiscoveryService/${method}AggregatedResources`,
      handle,
      same,
      same,
      "bidi",
    );
  }
  const port = await promisify(server.bindAsync).call(server, "127.0.0.1:0", ServerCredentials.createInsecure());
  onTestFinished(() => server.forceShutdown());
  return { address: `127.0.0.1:${port}`, requests, streams, stop: () => server.forceShutdown() };
}

/** Answers each state-of-the-world request that asks for something new. */
export function answering(resources: Resource[]) {
  const asked = new Map();
  return ({ type, resource_names: names }, stream) => {
    const key = `${stream.index} ${type}`;
    if (asked.get(key) === String(names)) return;
    asked.set(key, String(names));
    stream.push(
      type,
      resources.filter((each) => each["@type"] === TYPES[type] && (names?.includes(nameOf(each)) ?? true)),
    );
  };
}

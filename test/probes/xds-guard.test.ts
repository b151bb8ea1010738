import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Redactor } from "../../src/evidence/redactor.js";
import { fetchServed } from "../../src/probes/xds/fetch.js";
import { requestBytes } from "../../src/probes/xds/guard.js";
import { TYPES } from "../peers/support/resources.js";
import { jsonOf } from "../support/envoy-registry.js";
import { scratchFolder } from "../support/local-cluster-run.js";
import { answering, startXdsServer } from "../support/xds-server.js";
import { edsCluster } from "../support/xds-shop.js";

// Requests that crash or disturb istiod. None may be sent, whatever the probe is handed.

const PROTOCOLS = ["sotw", "delta", "rest"];
const POD_IP = "10.42.0.7";
const nodeAt = (ip) => ({
  id: `sidecar~${ip}~web-0.shop~shop.svc.cluster.local`,
  metadata: { NAMESPACE: "shop", INSTANCE_IPS: ip },
});

function sent(protocol, ask) {
  const bytes = requestBytes(protocol, ask);
  if (protocol === "rest") return JSON.parse(Buffer.from(bytes).toString());
  return jsonOf(`envoy.service.discovery.v3.${protocol === "delta" ? "Delta" : ""}DiscoveryRequest`, bytes);
}

function fetchFrom(address, more = {}) {
  const request = {
    server: { peer: { address }, protocol: "sotw", ads: true },
    node: nodeAt(POD_IP),
    start: [{ type: "cds" }],
    follow: [],
    ...more,
  };
  return fetchServed(
    request,
    { patienceMs: 20_000, signal: new AbortController().signal, redactor: new Redactor() },
    Date.now() + 100_000,
  );
}

test.each(PROTOCOLS)("%s: a request never holds error_detail", (protocol) => {
  const error_detail = { code: 13, message: "no" };
  const request = sent(protocol, { type: "cds", nonce: "1", error_detail, errorDetail: error_detail });
  expect(request).toEqual({ type_url: TYPES.cds, response_nonce: "1" });
});

test.each(PROTOCOLS)("%s: only the six types of resource are asked for", (protocol) => {
  for (const type of ["istio.io/debug", "istio.io/debug/syncz", "istio.v1.HealthInformation", "constructor", ""])
    expect(() => requestBytes(protocol, { type, names: ["%zz"] })).toThrow("is not a type");
  expect(sent(protocol, { type: "eds", type_url: "istio.io/debug" }).type_url).toBe(TYPES.eds);
});

test.each(PROTOCOLS)("%s: metadata that registers a workload is dropped, in any case", (protocol) => {
  const keys = [
    "AUTO_REGISTER_GROUP",
    "WORKLOAD_ENTRY",
    "auto_register_group",
    "Workload_Entry",
    "WOR\u212aLOAD_ENTRY",
    "AUTO_REGI\u017fTER_GROUP",
  ];
  const metadata = Object.fromEntries([...keys, "NAMESPACE"].map((key) => [key, "shop"]));
  expect(sent(protocol, { type: "cds", node: { metadata } }).node).toEqual({ metadata: { NAMESPACE: "shop" } });
});

test("a pod's IP gives way to a dummy of its family", () => {
  const ips = fc.oneof(fc.ipV4(), fc.ipV6());
  fc.assert(
    fc.property(fc.constantFrom(...PROTOCOLS), ips, (protocol, ip) => {
      const dummy = ip.includes(":") ? "2001:db8::1" : "192.0.2.1";
      expect(sent(protocol, { type: "lds", node: nodeAt(ip) }).node).toEqual(nodeAt(dummy));
    }),
    { seed: 3 },
  );
  const metadata = { instance_ips: `fd00::7,${POD_IP}`, INSTANCE_IPS: [POD_IP] };
  expect(sent("sotw", { type: "lds", node: { id: "a~b~c", metadata } }).node).toEqual({
    id: "a~b~c",
    metadata: { instance_ips: "2001:db8::1,192.0.2.1", INSTANCE_IPS: "192.0.2.1" },
  });
});

test("a Unix socket, such as an agent's, is never dialled", async () => {
  const path = join(scratchFolder(), "XDS");
  let connections = 0;
  const agent = createServer((socket) => socket.destroy(void connections++));
  await once(agent.listen(path), "listening");
  for (const address of [path, `unix:${path}`, `unix://${path}`, `unix:${path}:80`])
    await expect(fetchFrom(address)).rejects.toThrow("never at a Unix socket");
  agent.close();
  expect(connections).toBe(0);
});

test("config that Envoy would reject is ACKed, and a type that was not asked for gets no reply", async () => {
  const answer = answering([edsCluster("web", { connect_timeout: "-1s" }), edsCluster("web")]);
  const server = await startXdsServer((request, stream) => {
    if (server.requests.length === 1) {
      stream.push("lds", []);
      stream.send("cds", { type_url: "istio.io/debug" });
    }
    answer(request, stream);
  });
  expect((await fetchFrom(server.address, { follow: ["eds"] })).ok).toBe(true);
  expect(server.requests.slice(0, 3)).toEqual([
    { type_url: TYPES.cds, node: nodeAt("192.0.2.1") },
    { type_url: TYPES.cds, version_info: "1", response_nonce: "n3" },
    { type_url: TYPES.eds, resource_names: ["web"] },
  ]);
});

test("nothing but the guard makes a request's bytes", () => {
  const source = new URL("../../src/", import.meta.url);
  const files = readdirSync(source, { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith(".ts"));
  const using = (pattern) => files.filter((path) => pattern.test(readFileSync(new URL(path, source), "utf8")));
  expect(using(/\/encode\.js"/)).toEqual(["probes/xds/guard.ts"]);
  expect(using(/\.twoWayStream\(/)).toEqual(["probes/xds/stream.ts"]);
});

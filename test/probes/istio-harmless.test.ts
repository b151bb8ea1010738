import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { Evidence } from "../../src/evidence/evidence.js";
import * as istiod from "../../src/evidence/istio/istiod.js";
import { keepPod } from "../../src/evidence/kube-redaction.js";
import { Redactor } from "../../src/evidence/redactor.js";
import { posingRequest } from "../../src/mesh/istio/served.js";
import { fetchServed } from "../../src/probes/xds/fetch.js";
import { TYPES } from "../peers/support/resources.js";
import { examineIstioWorld, recorded } from "../support/istio-world.js";
import { answering, startXdsServer } from "../support/xds-server.js";
import { edsCluster } from "../support/xds-shop.js";

// What the Istio code can send to istiod and to a proxy. xds-guard.test.ts has the limits of the xDS client itself.

const DEBUG_READS = {
  "/debug/syncz": ["namespace"],
  "/debug/connections": [],
  "/debug/config_dump": ["include_eds", "proxyID"],
  "/debug/configz": [],
  "/debug/registryz": [],
};
const ADMIN_READS = ["/config_dump", "/clusters", "/stats"];

const POD_IP = "10.42.0.7";
const pod = keepPod({
  metadata: { name: "web-0", namespace: "shop" },
  spec: { containers: [{ name: "istio-proxy", image: "proxyv2:1.29.6", args: ["proxy", "sidecar"] }] },
  status: { podIP: POD_IP, podIPs: [{ ip: POD_IP }] },
});
const replica = keepPod({ metadata: { name: "istiod-0", namespace: "istio-system" }, spec: { containers: [] } });

function expectDebugRead(path) {
  const url = new URL(path, "http://istiod");
  expect([url.host, url.hash, [...url.searchParams.keys()]]).toEqual(["istiod", "", DEBUG_READS[url.pathname]]);
}

test("no value can turn a debug request into another", () => {
  const pieces = fc.constantFrom("&push=true", "?clear=true", "/../adsz", "#", "%zz", ";", "\r\n", " ", "a");
  fc.assert(
    fc.property(fc.oneof(fc.string({ unit: pieces }), fc.string()), (value) => {
      for (const [name, query] of Object.entries(istiod).filter(([, each]) => typeof each === "function")) {
        const { path } = query(replica, name === "generatedConfig" ? { id: value } : value).request;
        expectDebugRead(path);
        expect(path).toMatch(/^[\w/?&=%.!~*'()-]+$/);
      }
    }),
    { seed: 5 },
  );
});

test("one file names istiod's debug paths, and few make requests to a pod's HTTP ports", () => {
  const source = new URL("../../src/", import.meta.url);
  const files = readdirSync(source, { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith(".ts"));
  const using = (pattern) => files.filter((path) => pattern.test(readFileSync(new URL(path, source), "utf8"))).sort();
  expect(using(/["`]\/debug\b/)).toEqual(["evidence/istio/istiod.ts"]);
  expect(using(/adsz|cachez|force_disconnect|(push|clear)=true/)).toEqual([]);
  expect(using(/probe: "http",/)).toEqual([
    "evidence/envoy/admin.ts",
    "evidence/istio/istiod.ts",
    "evidence/metrics.ts",
  ]);
});

test.each(["healthy-two-replicas", "healthy-plaintext-port-closed", "proxy-cut-off"])(
  "a diagnosis of %s only reads",
  (name) => {
    const observe = vi.spyOn(Evidence.prototype, "observe");
    const prefetch = vi.spyOn(Evidence.prototype, "prefetch");
    onTestFinished(() => void vi.restoreAllMocks());
    examineIstioWorld(recorded(name));
    const requests = [...observe.mock.calls, ...prefetch.mock.calls].flat(2).map(({ request }) => request);
    const ports = new Set();
    for (const request of new Map(requests.map((each) => [JSON.stringify(each), each])).values()) {
      if (request.probe === "kube") continue;
      const { port } = request.peer ?? request.server.peer;
      ports.add(`${request.probe} ${port}`);
      if (port === 15014) expectDebugRead(request.path);
      if (port === 15000) expect(ADMIN_READS).toContain(request.path.split("?")[0]);
    }
    expect([...ports].sort()).toEqual(["http 15000", "http 15014", "xds 15010"]);
  },
);

/** What reaches an Envoy's admin port and istiod when meshdx poses as the pod. Without `node` the admin port fails. */
async function pose(node) {
  const asked = [];
  const admin = createServer((request, response) => {
    asked.push(`${request.method} ${request.url.split("?")[0]}`);
    const bootstrap = { "@type": "type.googleapis.com/envoy.admin.v3.BootstrapConfigDump", bootstrap: { node } };
    response.writeHead(node ? 200 : 503).end(JSON.stringify({ configs: [bootstrap] }));
  });
  await once(admin.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void admin.close());
  const server = await startXdsServer(answering([edsCluster("web", { connect_timeout: "-1s" })]));
  const posing = posingRequest(pod, replica);
  const answer = await fetchServed(
    {
      ...posing,
      server: { ...posing.server, peer: { address: server.address } },
      copyNodeOf: { address: `127.0.0.1:${admin.address().port}` },
      start: [{ type: "cds" }, { type: "lds" }],
      follow: ["rds", "eds"],
    },
    { patienceMs: 20_000, signal: new AbortController().signal, redactor: new Redactor() },
  );
  expect([answer.ok, asked]).toEqual([true, ["GET /config_dump"]]);
  expect(JSON.stringify(server.requests)).not.toMatch(/error_detail|AUTO_REGISTER_GROUP|WORKLOAD_ENTRY|10\.42\.0\.7/);
  for (const { type_url } of server.requests) expect([TYPES.cds, TYPES.lds, TYPES.eds]).toContain(type_url);
  return server.requests[0].node;
}

const DUMMY_ID = "sidecar~192.0.2.1~web-0.shop~shop.svc.cluster.local";

test("a pod's own node is sent without its address, and without the keys that register a workload", async () => {
  const metadata = { NAMESPACE: "shop", INSTANCE_IPS: POD_IP, AUTO_REGISTER_GROUP: "vms", WORKLOAD_ENTRY: "vm-1" };
  const sent = await pose({ id: `sidecar~${POD_IP}~web-0.shop~shop.svc.cluster.local`, cluster: "own", metadata });
  expect(sent).toEqual({ id: DUMMY_ID, cluster: "own", metadata: { NAMESPACE: "shop", INSTANCE_IPS: "192.0.2.1" } });
});

test("so is the node that is made for a pod whose Envoy does not answer", async () => {
  expect(await pose(undefined)).toMatchObject({ id: DUMMY_ID, metadata: { NAME: "web-0", ISTIO_VERSION: "1.29.6" } });
});

import { expect, test } from "vitest";
import { cachedObjects, syncRows } from "../../src/evidence/istio/istiod.js";
import { lastStreamEvent } from "../../src/evidence/istio/stream-log.js";
import { driftOf } from "../../src/mesh/envoy/drift.js";
import { installOf } from "../../src/mesh/istio/control-plane.js";
import { dumpOf } from "../../src/mesh/istio/hops.js";
import { servedNow } from "../../src/mesh/istio/served.js";
import { asForOwnAddress } from "../../src/mesh/istio/sync/own-address.js";
import { syncOf } from "../../src/mesh/istio/sync.js";
import { livePods } from "../../src/mesh/kube/pods.js";
import { debugPortOff, plaintextPortOff, twoReplicas } from "../support/istio-sync.js";
import { edit, examineIstioWorld, istioWorld, recorded } from "../support/istio-world.js";

function clientIn(...steps) {
  const { question, evidence } = istioWorld(...steps);
  const pods = livePods(question.namespace, evidence);
  const pod = pods.find(({ metadata }) => metadata.labels.app === "client");
  return { pod, pods, evidence, sync: () => syncOf(pod, installOf(pod), evidence) };
}

test.each(["healthy-two-replicas", "healthy-plaintext-port-closed"])("in %s, all that is served is held", (name) => {
  const { pods, evidence } = clientIn(recorded(name));
  expect(pods).toHaveLength(2);
  for (const pod of pods) {
    const served = servedNow(pod, installOf(pod), evidence);
    expect(new Set(served.resources.map(({ type }) => type))).toEqual(new Set(["lds", "rds", "cds", "eds"]));
    expect(driftOf(served, dumpOf(pod, evidence), ["lds", "rds", "cds", "eds"])).toEqual([]);
  }
});

test("the rows of clients that pose as a proxy, on any replica, are not taken for its own", () => {
  const { pod, sync } = clientIn(twoReplicas);
  const proxy = `${pod.metadata.name}.${pod.metadata.namespace}`;
  const posing = { proxy, types: { cds: { state: "pending", sentAt: 4e12 } } };
  const posers = [
    edit(/^istiod-sync /, (rows) => [posing, ...rows, posing]),
    edit(/^istiod-connections /, (open) => [...open, { id: `${proxy}-999`, ip: "127.0.0.1", since: 4e12 }]),
  ];
  expect(sync().types.cds.state).toBe("synced");
  expect(clientIn(twoReplicas, ...posers).sync()).toEqual(sync());
  const cutOff = edit(/^istiod-connections /, (open) => open.filter(({ id }) => !id.startsWith(proxy)));
  expect(clientIn(twoReplicas, cutOff, ...posers).sync()).toBeUndefined();
});

test("with both of istiod's ports off, the report says what was not checked", () => {
  const { report } = examineIstioWorld(twoReplicas, debugPortOff, plaintextPortOff);
  expect(report.verdict).toBe("healthy");
  expect(JSON.stringify(report)).toContain("istiod's port 15010 and its debug port are both off");
});

test("the dummy address gives way to the pod's, and no listener is kept for calls to itself", () => {
  const at = (address) => ({ socket_address: { address } });
  const listener = (ip) => ({
    type: "lds",
    name: `${ip}_7000`,
    body: { address: at(ip), stat_prefix: `inbound_${ip}_7000;` },
  });
  const inbound = (ip) => ({ type: "cds", name: "inbound|8080||", body: { at: at(ip) } });
  const resources = [listener("10.0.0.1"), listener("192.0.2.10"), listener("192.0.2.1"), inbound("192.0.2.1")];
  expect(asForOwnAddress({ resources, complete: [] }, { status: { ips: ["10.0.0.1"] } }).resources).toEqual([
    listener("192.0.2.10"),
    listener("10.0.0.1"),
    inbound("10.0.0.1"),
  ]);
});

const POD = { metadata: { namespace: "shop", name: "pod" } };

test("no secret is kept of a rejection's text, or of istiod's objects", () => {
  const resources = {
    "type.googleapis.com/envoy.config.listener.v3.Listener": { lastError: 'bad inline_string: "s3cr3t"' },
  };
  const [row] = syncRows(POD, "").keep(JSON.stringify([{ proxy: "web.shop", resources }]));
  const metadata = {
    uid: "1",
    name: "auth",
    annotations: { "kubectl.kubernetes.io/last-applied-configuration": "s3cr3t" },
  };
  const objects = cachedObjects(POD).keep(JSON.stringify([{ kind: "EnvoyFilter", metadata, spec: { a: "s3cr3t" } }]));
  expect([row.types.lds.state, objects[0].name]).toEqual(["rejected", "auth"]);
  expect(JSON.stringify([row, objects])).not.toContain("s3cr3t");
});

test("a log's last word on the stream counts", () => {
  const opened = "T\tinfo\txdsproxy\tconnected to delta upstream XDS server: istiod.istio-system.svc:15012\tid=1";
  const closed =
    'T\twarning\tenvoy config x.h:227\tDeltaAggregatedResources gRPC config stream to xds-grpc closed since 54s ago: 14, connection error: desc = "i/o timeout"{via_upstream}\tthread=11';
  const last = (...lines) => lastStreamEvent(POD).keep(lines.join("\n"));
  expect(last(opened, closed, "GET /")).toEqual({ isOpen: false, reason: "connection error: desc = i/o timeout" });
  expect(last(closed, opened)).toEqual({ isOpen: true });
  expect(last("GET /")).toBeNull();
});

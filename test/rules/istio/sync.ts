import {
  asTenant,
  briefly,
  compared,
  counters,
  debugPortOff,
  editPod,
  failing,
  makeUnready,
  plaintextPortOff,
  resourceIn,
  streamClosed,
  twoReplicas,
} from "../../support/istio-sync.js";
import { edit, recorded } from "../../support/istio-world.js";
import { error, healthy, type RuleCases, under, warning } from "../../support/world-cases.js";

const CLIENT = "Deployment/client";
const WEB = "Deployment/web";
const ISTIOD = "Deployment/istiod";
const V1 = /^outbound\|80\|v1\|web\.istio-healthy-two/;
const HELD = /^envoy-config \S+\/client-/;
const HELD_BY_WEB = /^envoy-config \S+\/web-/;
const SERVED = /^xds \S+ as client-/;
const REPLICAS = /^list pods istio-system app=istiod/;

const slowCluster = (name: RegExp) => (set) => {
  resourceIn(set, "cds", name).body.connect_timeout = "77s";
};
const otherTimeout = (set) => {
  const host = resourceIn(set, "rds", /^80$/).body.virtual_hosts.find(({ name }) =>
    /^web\.istio-healthy-two/.test(name),
  );
  host.routes[0].route.timeout = "7s";
};
const strayEndpoint = (set) => {
  const { lb_endpoints } = resourceIn(set, "eds", V1).body.endpoints[0];
  lb_endpoints.push({ endpoint: { address: { socket_address: { address: "10.9.9.9", port_value: 8080 } } } });
};
const without = (type: string, name: RegExp) => (set) => {
  set.resources = set.resources.filter((each) => each.isStatic || each.type !== type || !name.test(each.name));
};
const warmingListener = (name: RegExp) => (dump) => {
  const filters = [{ name: "late", config_discovery: { config_source: { ads: {} } } }];
  const listener = resourceIn(dump, "lds", name);
  dump.warming.push({
    ...listener,
    body: { ...listener.body, listener_filters: undefined, default_filter_chain: { filters } },
  });
};

/** The caller's own replica is asked first. */
const onOtherReplica = (change) => (world) => {
  let own: string;
  const test = (key: string) => {
    if (SERVED.test(key)) own ??= key;
    return SERVED.test(key) && key !== own;
  };
  edit({ test }, change)(world);
};

/** A second pod of web, which no proxy has heard of. */
const newWebPod = (change) =>
  editPod("web", (pod, pods) => {
    const copy = structuredClone(pod);
    Object.assign(copy.metadata, { name: `${pod.metadata.name}x` });
    copy.status.ips = ["10.9.9.9"];
    change(copy);
    pods.push(copy);
  });
const listedAsReady = edit(/^list endpointslices/, (slices) => {
  const { endpoints } = slices.find(({ metadata }) => metadata.labels["kubernetes.io/service-name"] === "web");
  const [{ targetRef }] = endpoints;
  endpoints.push({ addresses: ["10.9.9.9"], targetRef: { ...targetRef, name: `${targetRef.name}x` } });
});
const readySince = (time: string) =>
  newWebPod(({ status }) => {
    for (const condition of status.conditions) condition.lastTransitionTime = time;
  });
const proxyIn = (reason: string) => (pod) => {
  makeUnready(pod);
  Object.assign(
    pod.status.containers.find(({ name }) => name === "istio-proxy"),
    { ready: false, reason, restartCount: 4 },
  );
};
const proxyVersion = (version: (own: number) => number) =>
  edit(/^istiod-sync /, (rows) => {
    for (const row of rows)
      if (row.proxy.startsWith("client-")) row.version = `1.${version(Number(row.version.split(".")[1]))}.0`;
  });
const cached = (change) => edit(/^istiod-objects /, change);
const onRevision = editPod("client", ({ metadata }) => {
  metadata.annotations["istio.io/rev"] = "old";
});

export const SYNC: RuleCases = {
  "proxy-stale": [
    error("the caller holds another route than is served", CLIENT, twoReplicas, edit(SERVED, otherTimeout)),
    error("the call's cluster differs", CLIENT, twoReplicas, edit(SERVED, slowCluster(V1))),
    error(
      "the destination lacks a filter that is served",
      WEB,
      twoReplicas,
      edit(/^xds \S+ as web-/, (set) => {
        for (const chain of resourceIn(set, "lds", /^virtualInbound$/).body.filter_chains) chain.name += "-new";
      }),
    ),
    healthy("the difference is gone in the second sample", twoReplicas, briefly(HELD, otherTimeout)),
    healthy("a cluster differs that the call does not use", twoReplicas, edit(SERVED, slowCluster(/\|istiod\./))),
    healthy("istiod's debug port stands in for its plaintext port", compared("healthy-plaintext-port-closed")),
    healthy("the pod's own address is in its config", recorded("healthy-own-address")),
    healthy("istiod's debug port is off", twoReplicas, debugPortOff),
    error(
      "the debug port shows another cluster",
      CLIENT,
      compared("healthy-plaintext-port-closed"),
      edit(/^istiod-config \S+ client-/, slowCluster(/^outbound\|80\|\|web\.istio-healthy-plain/)),
    ),
  ],
  "endpoints-stale": [
    under(
      "proxy-disconnected",
      error("a proxy that is cut off keeps a pod that is gone", CLIENT, recorded("proxy-cut-off")),
    ),
    error("only the proxy lists an address", CLIENT, twoReplicas, edit(HELD, strayEndpoint)),
    error("a tenant's connected proxy lists it", ISTIOD, asTenant, edit(HELD, strayEndpoint)),
    error(
      "a pod that has long been ready is not listed",
      ISTIOD,
      asTenant,
      readySince("2020-01-01T00:00:00Z"),
      listedAsReady,
    ),
    healthy("that pod has only just become ready", asTenant, readySince("2999-01-01T00:00:00Z"), listedAsReady),
    healthy("the address is gone in the second sample", twoReplicas, briefly(HELD, strayEndpoint)),
    healthy(
      "its pod is terminating",
      twoReplicas,
      edit(HELD, strayEndpoint),
      newWebPod(({ metadata }) => Object.assign(metadata, { deletionTimestamp: metadata.creationTimestamp })),
    ),
    healthy(
      "it is a WorkloadEntry's",
      twoReplicas,
      edit(HELD, strayEndpoint),
      edit(/^list workloadentries/, () => [{ spec: { address: "10.9.9.9" } }]),
    ),
  ],
  "replica-stale": [
    error("the only replica serves a pod that is gone", ISTIOD, recorded("replica-stale")),
    error("one of two has missed an edit", ISTIOD, recorded("replica-misses-change")),
    error("one of two serves an address that is in no slice", ISTIOD, twoReplicas, onOtherReplica(strayEndpoint)),
    healthy(
      "it lacks an object only in the first sample",
      twoReplicas,
      edit(/^list virtualservices/, (objects) => {
        for (const { metadata } of objects) metadata.generation++;
      }),
      edit(/^istiod-objects /, (objects) => objects.map((each) => ({ ...each, generation: each.generation + 1 })), 1),
    ),
    healthy(
      "it still has a deleted object of another namespace",
      twoReplicas,
      cached((objects) => [...objects, { kind: "AuthorizationPolicy", namespace: "other", name: "gone" }]),
    ),
  ],
  "replicas-disagree": [
    error("two replicas serve different routes", ISTIOD, twoReplicas, onOtherReplica(otherTimeout)),
    healthy(
      "they are of different rollouts",
      twoReplicas,
      onOtherReplica(otherTimeout),
      edit(REPLICAS, ([{ metadata }]) => {
        metadata.labels["pod-template-hash"] = "older";
      }),
    ),
  ],
  "replica-unresponsive": [
    error("its process is stopped", ISTIOD, recorded("replica-hung")),
    error(
      "it is still Ready",
      ISTIOD,
      compared("healthy-plaintext-port-closed"),
      failing(/^istiod-/, "it did not answer", "mute"),
    ),
    healthy(
      "its ports refuse connections",
      twoReplicas,
      failing(/^istiod-/, "nothing listens", "refused"),
      plaintextPortOff,
    ),
  ],
  "control-plane-down": [
    error("istiod is scaled to zero", ISTIOD, recorded("istiod-down")),
    error(
      "no replica is ready",
      ISTIOD,
      twoReplicas,
      edit(REPLICAS, (pods) => pods.forEach(makeUnready)),
    ),
    healthy(
      "one of two is not ready",
      twoReplicas,
      edit(REPLICAS, ([pod]) => makeUnready(pod)),
    ),
    healthy(
      "istiod runs in another cluster",
      twoReplicas,
      edit(REPLICAS, () => []),
    ),
  ],
  "revision-missing": [
    error("the caller's revision was uninstalled", CLIENT, twoReplicas, onRevision, streamClosed("client")),
    error(
      "the pod template pins it",
      `${CLIENT} spec.template.metadata.labels["istio.io/rev"]`,
      twoReplicas,
      onRevision,
      editPod("client", ({ metadata }) => void Object.assign(metadata.labels, { "istio.io/rev": "old" })),
      streamClosed("client"),
    ),
    healthy(
      "the pod's label is a tag of a revision that runs",
      twoReplicas,
      editPod("client", ({ metadata }) => void Object.assign(metadata.labels, { "istio.io/rev": "stable" })),
    ),
  ],
  "proxy-disconnected": [
    error("the caller cannot reach istiod", CLIENT, recorded("proxy-cut-off")),
    error("a tenant's caller cannot", CLIENT, recorded("proxy-cut-off.tenant")),
    error("the destination has no stream", WEB, asTenant, streamClosed("web")),
    error(
      "its agent is still dialling, and its log says that the last try failed",
      CLIENT,
      recorded("proxy-cut-off.tenant"),
      edit(/^envoy-stats \S+\/client-/, counters({ active: 1, total: 9, completed: 8 })),
    ),
    healthy("it has just reconnected", asTenant, briefly(/^envoy-stats \S+\/client-/, counters({ active: 0 }))),
    healthy(
      "an earlier stream went unanswered, and no log says that this one failed",
      asTenant,
      edit(/^envoy-stats \S+\/client-/, counters({ active: 1, total: 9, completed: 8 })),
    ),
  ],
  "proxy-down": [
    warning("one pod's proxy keeps crashing", WEB, twoReplicas, newWebPod(proxyIn("CrashLoopBackOff"))),
    healthy("a pod is starting", twoReplicas, newWebPod(proxyIn("PodInitializing"))),
  ],
  "config-warming": [
    error(
      "a patch adds a filter whose config never comes",
      "EnvoyFilter/auth spec.configPatches[0].patch.value",
      recorded("listener-warming"),
    ),
    error("the inbound listener waits", WEB, asTenant, edit(HELD_BY_WEB, warmingListener(/^virtualInbound$/))),
    healthy("it waits only in the first sample", asTenant, briefly(HELD_BY_WEB, warmingListener(/^virtualInbound$/))),
    healthy("a listener waits that the call does not pass", asTenant, edit(HELD, warmingListener(/_15010$/))),
  ],
  "proxy-unconfigured": [
    error("the caller has no listeners", CLIENT, asTenant, edit(HELD, without("lds", /./))),
    error("its route table never came", CLIENT, asTenant, edit(HELD, without("rds", /^80$/))),
    under(
      "proxy-disconnected",
      error("it has no stream either", CLIENT, asTenant, edit(HELD, without("lds", /./)), streamClosed("client")),
    ),
    healthy("it has all its config", asTenant),
  ],
  "version-skew": [
    warning(
      "the proxy is two releases behind",
      CLIENT,
      twoReplicas,
      proxyVersion((own) => own - 2),
    ),
    warning(
      "it is ahead",
      CLIENT,
      twoReplicas,
      proxyVersion((own) => own + 1),
    ),
    healthy(
      "it is one behind",
      twoReplicas,
      proxyVersion((own) => own - 1),
    ),
  ],
};

import { istio, rule, to } from "../../../support/istio-objects.js";
import { absent, inert, proposed, rejected, silent } from "../../../support/object-cases.js";
import { all } from "../../../support/world.js";

const TYPE = "type.googleapis.com/envoy.extensions.filters";
const filter = (patch, labels = { app: "client" }, meta = {}) =>
  istio("EnvoyFilter", "tune", { workloadSelector: { labels }, configPatches: [patch] }, meta);
const patch = (applyTo: string, operation: string, value, match = {}) => ({
  applyTo,
  match,
  patch: { operation, value },
});
const TIMEOUT = patch("CLUSTER", "MERGE", { connect_timeout: "3s" });
const PATCH = "EnvoyFilter/tune spec.configPatches[0].patch";
const applying = (...parts: Parameters<typeof patch>) => all(proposed, filter(patch(...parts)));
const AT_ROUTER = {
  listener: {
    filterChain: {
      filter: {
        name: "envoy.filters.network.http_connection_manager",
        subFilter: { name: "envoy.filters.http.router" },
      },
    },
  },
};
const CORS = { name: "cors", typed_config: { "@type": `${TYPE}.http.cors.v3.Cors` } };
const lua = (inline_code: string) => ({
  name: "lua",
  typed_config: { "@type": `${TYPE}.http.lua.v3.Lua`, inline_code },
});
const header = (value: string) =>
  istio("VirtualService", "web", {
    hosts: ["web"],
    http: [{ headers: { request: { set: { who: value } } }, route: [to("web")] }],
  });
const ring = (minimumRingSize: number) =>
  all(proposed, rule({ trafficPolicy: { loadBalancer: { consistentHash: { ringHash: { minimumRingSize } } } } }));
const entry = (host: string, protocol = "TLS") =>
  all(proposed, istio("ServiceEntry", "buckets", { hosts: [host], ports: [{ number: 443, protocol }] }));

export const FILTERS = {
  "filter-selects-nothing": [
    absent(
      inert(
        "the selector is misspelt",
        "EnvoyFilter/tune spec.workloadSelector.labels",
        filter(TIMEOUT, { app: "clinet" }),
      ),
    ),
    absent(
      inert(
        "its pods are in another namespace",
        "EnvoyFilter/tune metadata.namespace",
        filter(TIMEOUT, { app: "web" }, { namespace: "store" }),
      ),
    ),
    silent("it is in the root namespace", filter(TIMEOUT, { app: "web" }, { namespace: "istio-system" })),
  ],
  "patch-unused": [
    inert(
      "a field is misspelt",
      `${PATCH}.value.connect_timout`,
      filter(patch("CLUSTER", "MERGE", { connect_timout: "3s" })),
    ),
    inert("istiod has no such operation", PATCH, filter(patch("CLUSTER", "REPLACE", { name: "a" }))),
    silent("it is in order", filter(TIMEOUT)),
  ],
  "config-rejected": [
    rejected("a filter follows the router", `${PATCH}.value`, applying("HTTP_FILTER", "INSERT_AFTER", CORS, AT_ROUTER)),
    rejected(
      "a script does not parse",
      `${PATCH}.value.typed_config.inline_code`,
      applying("HTTP_FILTER", "INSERT_FIRST", lua("function envoy_on_request(h)")),
    ),
    rejected(
      "a merge breaks a constraint",
      `${PATCH}.value.dns_refresh_rate`,
      applying("CLUSTER", "MERGE", { dns_refresh_rate: "0.0001s" }),
    ),
    rejected(
      "a merge adds a filter without a type",
      `${PATCH}.value.listener_filters[0].typed_config`,
      applying("LISTENER", "MERGE", { listener_filters: [{ name: "envoy.filters.listener.proxy_protocol" }] }),
    ),
    rejected(
      "a route has a lookahead",
      `${PATCH}.value.match.safe_regex.regex`,
      applying("HTTP_ROUTE", "INSERT_FIRST", {
        match: { safe_regex: { regex: "/(?!a)" } },
        direct_response: { status: 404 },
      }),
    ),
    rejected(
      "a header has an unknown variable",
      "VirtualService/web spec.http[0].headers.request.set.who",
      proposed,
      header("%CLIENT_ADDRESS%"),
    ),
    rejected(
      "a ring is too large",
      "DestinationRule/web spec.trafficPolicy.loadBalancer.consistentHash.ringHash.minimumRingSize",
      ring(1e7),
    ),
    rejected("a TLS host has a partial wildcard", "ServiceEntry/buckets spec.hosts[0]", entry("*-eu.example.com")),
    silent("it is applied already", header("%CLIENT_ADDRESS%")),
    silent("the filter comes before the router", applying("HTTP_FILTER", "INSERT_BEFORE", CORS, AT_ROUTER)),
    silent("a merged route has no match", applying("HTTP_ROUTE", "MERGE", { route: { timeout: "1s" } })),
    silent(
      "a merged connection manager has no routes",
      applying("NETWORK_FILTER", "MERGE", {
        typed_config: {
          "@type": `${TYPE}.network.http_connection_manager.v3.HttpConnectionManager`,
          xff_num_trusted_hops: 1,
        },
      }),
    ),
    silent("a merged cluster has no type", applying("CLUSTER", "MERGE", { lb_policy: "CLUSTER_PROVIDED" })),
    silent("the variable exists", proposed, header("%DOWNSTREAM_REMOTE_ADDRESS% 100%%")),
    silent("the ring is as large as may be", ring(8_388_608)),
    silent("the partial wildcard is for HTTP", entry("*-eu.example.com", "HTTP")),
  ],
};

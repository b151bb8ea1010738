import { expect, test } from "vitest";
import { normalize } from "../../../src/evidence/envoy/normalize.js";
import { redact } from "../../../src/evidence/envoy/redact.js";
import { Redactor } from "../../../src/evidence/redactor.js";
import { edit, examineIstioWorld, recorded } from "../../support/istio-world.js";

// Istio's own Envoy build has three extensions that a stock Envoy lacks, so no recording holds them. They are added
// here, in the forms that istiod writes.

const redactor = new Redactor();
const typed = (type: string, fields = {}) => ({ "@type": `type.googleapis.com/${type}`, ...fields });
const inStruct = (type: string, value) =>
  typed("udpa.type.v1.TypedStruct", { type_url: `type.googleapis.com/${type}`, value });
const filter = (name: string, typed_config) => {
  const message = "envoy.config.listener.v3.Filter";
  return redact(message, normalize(message, { name, typed_config }), redactor);
};

const stats = filter("istio.stats", typed("stats.PluginConfig", { disable_host_header_fallback: true }));
const httpExchange = filter(
  "istio.metadata_exchange",
  inStruct("io.istio.http.peer_metadata.Config", {
    upstream_discovery: [{ istio_headers: {} }, { workload_discovery: {} }],
    upstream_propagation: [{ istio_headers: {} }],
  }),
);
const tcpExchange = filter(
  "istio.metadata_exchange",
  inStruct("envoy.tcp.metadataexchange.config.MetadataExchange", {
    protocol: "istio-peer-exchange",
    enable_discovery: true,
  }),
);
const alpn = filter(
  "istio.alpn",
  typed("istio.envoy.config.filter.http.alpn.v2alpha1.FilterConfig", {
    alpn_override: [{ upstream_protocol: "HTTP11", alpn_override: ["istio-http/1.1", "istio", "http/1.1"] }],
  }),
);

const stock = edit(/^envoy-config |^xds /, ({ resources }) => {
  for (const { type, body } of resources.filter(({ isStatic }) => !isStatic)) {
    if (type === "cds") body.filters = [tcpExchange];
    const isInbound = body.traffic_direction === "INBOUND";
    for (const { filters } of [
      ...(body.filter_chains ?? []),
      ...(body.default_filter_chain ? [body.default_filter_chain] : []),
    ]) {
      const http = filters.at(-1).typed_config.http_filters;
      (http ?? filters).splice(-1, 0, stats);
      http?.unshift(httpExchange, ...(isInbound ? [] : [alpn]));
      if (isInbound) filters.unshift(tcpExchange);
    }
  }
});

test.each(["healthy-tuned", "healthy-grpc", "healthy-tcp", "healthy-gateway-https"])(
  "%s is healthy with a stock install's filters",
  (name) => {
    const { report, examination } = examineIstioWorld(recorded(name), stock);
    expect({ verdict: report.verdict, findings: report.findings, unknowns: report.unknowns }).toEqual({
      verdict: "healthy",
      findings: [],
      unknowns: [],
    });
    expect(examination.paths).toEqual(examineIstioWorld(recorded(name)).examination.paths);
  },
);

test.each(["deny-rule", "tcp-deny-widened", "mtls-conflict", "subset-undefined"])(
  "%s has the same cause with them",
  (name) => {
    const [plain, withStock] = [[], [stock]].map((steps) => examineIstioWorld(recorded(name), ...steps).report);
    expect(withStock.findings).toEqual(plain.findings);
    expect(withStock.findings).not.toEqual([]);
    expect(withStock.unknowns).toEqual([]);
  },
);

const renamed = edit(/^envoy-config |^xds /, (set) =>
  JSON.parse(JSON.stringify(set).replaceAll("stats.PluginConfig", "acme.Plugin")),
);

test("they are on the traced path, since a filter of another type there is unknown", () => {
  expect(examineIstioWorld(recorded("healthy-tuned"), stock, renamed).report.unknowns.map(({ what }) => what)).toEqual([
    "filter istio.stats",
  ]);
});

test("a 404 after a filter that may rewrite the path is no finding, and stays unknown even if that filter is let pass", () => {
  const { findings, unknowns } = examineIstioWorld(recorded("no-route"), stock, renamed).report;
  expect({ findings, unknowns: unknowns.map(({ what }) => what) }).toEqual({
    findings: [],
    unknowns: ["filter istio.stats", "path"],
  });
});

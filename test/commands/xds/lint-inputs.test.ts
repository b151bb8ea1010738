import { describe, expect, test } from "vitest";
import { STRICT } from "../../../src/diagnosis/leniency.js";
import { typeUrlOf } from "../../../src/evidence/envoy/messages.js";
import { ASKERS, BACKEND } from "../../rules/envoy/corpus.js";
import { lintFiles, typed } from "../../rules/envoy/linting.js";

const ADS = { ads: {} };
const table = (cluster) => ({
  name: "routes",
  virtual_hosts: [{ name: "all", domains: ["*"], routes: [{ match: { prefix: "/" }, route: { cluster } }] }],
});
const response = (type, ...resources) => ({ version_info: "1", resources: resources.map((each) => typed(type, each)) });
const bootstrap = (dynamic) => ({
  node: { id: "a", cluster: "a" },
  dynamic_resources: {
    ads_config: { api_type: "GRPC", grpc_services: { envoy_grpc: { cluster_name: "backend" } } },
    ...dynamic,
  },
  static_resources: { clusters: [BACKEND] },
});
const section = (name, fields) => ({ "@type": typeUrlOf(`envoy.admin.v3.${name}ConfigDump`), ...fields });
const summary = ({ findings }) => findings.map(({ severity, rule }) => `${severity} ${rule}`);

describe("a route to an absent cluster", () => {
  test.each([
    ["a bootstrap without CDS", [bootstrap()]],
    ["a CDS response", [bootstrap({ cds_config: ADS }), response("cds", { ...BACKEND, name: "other" })]],
    ["an empty CDS response", [{ typeUrl: typeUrlOf("envoy.config.cluster.v3.Cluster") }]],
    ["a dump", [{ configs: [section("Clusters", {})] }]],
  ])("dangles beside %s", (_, files) => {
    expect(summary(lintFiles([...files, table("web")]))).toEqual(["error envoy/cluster-missing"]);
  });

  test.each([
    ["nothing", []],
    ["a bootstrap with CDS", [bootstrap({ cds_config: ADS })]],
    ["bare clusters", [[BACKEND]]],
    ["a Delta response", [{ resources: [{ name: "backend", resource: typed("cds", BACKEND) }] }]],
    ["what xds get printed", [{ schemaVersion: 1, verdict: "healthy", resources: [typed("cds", BACKEND)] }]],
  ])("is not checked beside %s, unless the files are said to be complete", (_, files) => {
    expect(lintFiles([...files, table("web")])).toMatchObject({
      verdict: "healthy",
      notChecked: [{ what: "clusters web" }],
    });
    expect(summary(lintFiles([...files, table("web")], { complete: true }))).toEqual(["error envoy/cluster-missing"]);
  });
});

describe("a dump", () => {
  const cluster = { cluster: typed("cds", ASKERS.eds[1]) };
  const active = section("Clusters", { dynamic_active_clusters: [cluster] });

  test("lacks endpoints only where it was made with them", () => {
    expect(lintFiles([{ configs: [active] }])).toMatchObject({
      verdict: "healthy",
      notChecked: [{ what: "endpoint sets web" }],
    });
    expect(summary(lintFiles([{ configs: [active, section("Endpoints", {})] }]))).toEqual([
      "error envoy/dependency-missing",
    ]);
  });

  test("shows what warms, as an error where nothing serves meanwhile", () => {
    const warming = section("Clusters", { dynamic_warming_clusters: [cluster] });
    expect(summary(lintFiles([{ configs: [warming] }]))).toEqual(["error envoy/warming-recorded"]);
    expect(summary(lintFiles([{ configs: [{ ...active, ...warming }] }]))).toEqual(["warning envoy/warming-recorded"]);
  });

  test("shows what was rejected, with Envoy's words and the field", () => {
    const failed_configuration = typed("lds", { ...ASKERS.rds[1], filter_chains: [] });
    const error_state = { details: "no filter chains specified", failed_configuration };
    const { findings } = lintFiles([
      { configs: [section("Listeners", { dynamic_listeners: [{ name: "in", error_state }] })] },
    ]);
    expect(findings).toMatchObject([
      {
        rule: "envoy/rejection-recorded",
        rejection: { text: error_state.details },
        culprit: { name: "in", field: "filter_chains" },
      },
    ]);
  });

  test("may be of an Envoy that is newer or older", () => {
    const held = typed("cds", {
      ...BACKEND,
      from_the_future: 1,
      lb_policy: "NEWEST",
      transport_socket: { name: "tls" },
    });
    const report = lintFiles([{ configs: [section("Clusters", { static_clusters: [{ cluster: held }] })] }]);
    expect([report.findings, report.notChecked.map(({ what }) => what)]).toEqual([
      [],
      ["fields from_the_future", "values lb_policy"],
    ]);
  });

  test("made with ?resource= is read for its resources", () => {
    const entry = { "@type": typeUrlOf("envoy.admin.v3.ClustersConfigDump.DynamicCluster"), ...cluster };
    expect(lintFiles([{ configs: [entry] }]).notes).toEqual(["Checked 1 cluster."]);
  });
});

test("two bootstraps are two Envoys, and a later response replaces an earlier one", () => {
  expect(lintFiles([bootstrap(), bootstrap()]).findings).toEqual([]);
  expect(lintFiles([response("cds", BACKEND), { ...response("cds", BACKEND), version_info: "2" }]).findings).toEqual(
    [],
  );
  expect(lintFiles([BACKEND, BACKEND]).findings).toMatchObject([
    { rule: "envoy/name-repeated", culprit: { file: "b", line: 2 }, evidence: [{ detail: "Cluster backend at a:2" }] },
  ]);
});

test.each([
  ["a v2 type", { resources: [{ ...BACKEND, "@type": typeUrlOf("envoy.api.v2.Cluster") }] }],
  [
    "another type than its response's",
    { ...response("cds", BACKEND), type_url: typeUrlOf("envoy.config.listener.v3.Listener") },
  ],
])("a resource of %s loses the response", (_, file) => {
  expect(lintFiles([file]).findings).toMatchObject([
    { rejection: { loses: "response" }, culprit: { field: '["@type"]' } },
  ]);
});

test.each([
  "acme.Filter",
  "stats.PluginConfig",
  "envoy.tcp.metadataexchange.config.MetadataExchange",
  "istio.envoy.config.filter.http.alpn.v2alpha1.FilterConfig",
])("the extension %s is not checked, and fails nothing", (type) => {
  const filters = [{ name: "own", typed_config: { "@type": typeUrlOf(type), own_field: 1 } }];
  const report = lintFiles([{ ...ASKERS.rds[1], filter_chains: [{ filters }] }]);
  expect(report).toMatchObject({ verdict: "healthy", findings: [], notChecked: [{ what: `extensions ${type}` }] });
});

test("a large regex is a warning where the runtime is not known, and nothing under Istio", () => {
  const routes = table("web");
  routes.virtual_hosts[0].routes[0].match = { safe_regex: { regex: "/[a-z]{200}" } };
  const layers = [{ name: "a", static_layer: { re2: { "max_program_size.error_level": 1000 } } }];
  expect(summary(lintFiles([routes]))).toEqual(["warning envoy/regex-too-large"]);
  expect(summary(lintFiles([routes, { ...BACKEND, name: "outbound|80||web" }]))).toEqual([]);
  expect(summary(lintFiles([routes, { ...bootstrap({ cds_config: ADS }), layered_runtime: { layers } }]))).toEqual([]);
});

test("one cause in many resources is one finding, and ignoring one of them leaves the rest", () => {
  const clusters = Array.from({ length: 300 }, (_, index) => ({
    ...BACKEND,
    name: `c${index}`,
    connect_timeout: "0s",
  }));
  expect(lintFiles([clusters]).findings).toMatchObject([
    { culprit: { name: "c0" }, evidence: [{ source: "300 places in all" }] },
  ]);
  const ignores = [{ rules: ["envoy/constraint-violated"], culprit: { kind: "Cluster", name: "c0" } }];
  expect(lintFiles([clusters], { leniency: { ...STRICT, ignores } }).findings).toMatchObject([
    { culprit: { name: "c1" } },
  ]);
  const tables = clusters.map(({ name }) => ({ ...table(name), name }));
  expect(lintFiles([tables], { complete: true }).findings).toHaveLength(26);
});

test.each([[{ resources: [] }], [[]], [{ configs: [] }], [{ "@type": typeUrlOf("envoy.service.runtime.v3.Runtime") }]])(
  "%j has nothing to lint, which is no pass",
  (file) => expect(lintFiles([file]).verdict).toBe("unknown"),
);

test.each([
  ["# note\napiVersion: v1\nkind: ConfigMap", /^a:2: this is a Kubernetes object/],
  ["- {name: a, type: EDS}\n- name: b", /^a:2: its fields do not show/],
  ["hello", /^a:1: this is not Envoy config/],
  ["configs: [1]", /^a:1: this is not a config_dump/],
])("refuses %j", (text, message) => expect(() => lintFiles([text])).toThrow(message));

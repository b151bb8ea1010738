import { expect, test } from "vitest";
import { normalize } from "../../../src/evidence/envoy/normalize.js";
import { lintFiles, predictedLoss } from "../../rules/envoy/linting.js";
import { YAML_FORMS } from "../../rules/envoy/yaml-forms.js";

const cluster = (fields) => normalize("envoy.config.cluster.v3.Cluster", fields);
const ROUTER = "type.googleapis.com/envoy.extensions.filters.http.router.v3.Router";
const socket = (typed_config) => cluster({ transport_socket: { typed_config } }).transport_socket;

test.each([
  [{ connectTimeout: "1.5s" }, { connect_timeout: "1.500s" }],
  [{ connect_timeout: { seconds: 1, nanos: 1000 } }, { connect_timeout: "1.000001s" }],
  [
    { type: "strict_dns", lb_policy: 2 },
    { type: "STRICT_DNS", lb_policy: "RING_HASH" },
  ],
  [{ name: "", lb_policy: "ROUND_ROBIN", respect_dns_ttl: false, filters: [], metadata: null }, {}],
  [
    { type: "STATIC", wait_for_warm_on_init: "False" },
    { type: "STATIC", wait_for_warm_on_init: false },
  ],
  [{ per_connection_buffer_limit_bytes: "1e3" }, { per_connection_buffer_limit_bytes: 1000 }],
  [{ per_connection_buffer_limit_bytes: {} }, { per_connection_buffer_limit_bytes: 0 }],
  [{ maglev_lb_config: { table_size: 7 } }, { maglev_lb_config: { table_size: "7" } }],
  [{ filters: { name: "a" } }, { filters: [{ name: "a" }] }],
  [{ filters: [[{ name: "a" }], null] }, { filters: [{ name: "a" }, {}] }],
])("%j becomes %j, and stays so", (written, normal) => {
  expect(cluster(written)).toEqual(normal);
  expect(cluster(normal)).toEqual(normal);
});

test("a fault is marked without its value, and the marks are read back", () => {
  const marked = cluster({ name: "a", connect_timeout: "s3cr3t", hosts: "s3cr3t", type: "EDS", cluster_type: {} });
  expect(marked).toEqual({
    name: "a",
    type: "EDS",
    "@unknown": ["hosts"],
    "@invalid": {
      connect_timeout: expect.stringContaining("duration"),
      cluster_type: expect.stringContaining("type is set"),
    },
  });
  expect(cluster(marked)).toEqual(marked);
});

test("an Any is read by its type, also through a TypedStruct", () => {
  expect(socket({ "@type": ROUTER, dynamicStats: true }).typed_config).toEqual({
    "@type": ROUTER,
    dynamic_stats: true,
  });
  const wrapped = { "@type": "x/xds.type.v3.TypedStruct", type_url: ROUTER };
  expect(socket({ ...wrapped, value: { dynamicStats: "true" } }).typed_config.value).toEqual({ dynamic_stats: true });
  expect(socket({ "@type": "x/acme.Own", key: "s3cr3t" }).typed_config).toEqual({ "@type": "x/acme.Own", "@size": 37 });
  expect(socket({ key: 1 })).toEqual({ "@invalid": { typed_config: expect.stringContaining("@type") } });
});

test("the input is left as it is, and __proto__ is a key like any other", () => {
  const written = JSON.parse('{"metadata": {"filterMetadata": {"__proto__": {"a": 1}}}, "__proto__": 1}');
  const before = JSON.stringify(written);
  const normal = cluster(written);
  expect(JSON.stringify(normal)).toBe(
    '{"metadata":{"filter_metadata":{"__proto__":{"a":1}}},"@unknown":["__proto__"]}',
  );
  expect(JSON.stringify(written)).toBe(before);
});

test("nesting without end is a fault, and no crash", () => {
  const principal = {};
  principal.not_id = principal;
  expect(JSON.stringify(normalize("envoy.config.rbac.v3.Principal", principal))).toContain("nested at most 100 deep");
});

test.each(YAML_FORMS)("reads %j as Envoy does", (text, isAccepted) => {
  expect(predictedLoss(lintFiles([text]))).toBe(isAccepted ? undefined : "start");
});

const cluster = (field: string) => `static_resources:\n  clusters:\n  - name: a\n    ${field}\n`;
const metadata = (any: string) => cluster(`metadata: {typed_filter_metadata: {a: ${any}}}`);

const ACCEPTED = [
  "!ignore x: &a {name: a}\nstatic_resources: {clusters: [*a]}",
  "\ufeffnode:\r\n  id: a # b\r\n",
  "node: {id: a, id: b}",
  "node: {id: !tag a}",
  ...["1.5", "08", "12345678901", "2020-01-01", ".inf", "'yes'"].map((id) => `node: {id: ${id}}`),
  "node:\n  metadata: {\n  a: [1,\n 2]\n}\n",
  "static_resources: {clusters: {name: a}}",
  "static_resources: {clusters: [[{name: a}]]}",
  ...["static", "0", "'0'"].map((type) => cluster(`type: ${type}`)),
  ...["on", "'True'", "'yes'", "N"].map((flag) => cluster(`respect_dns_ttl: ${flag}`)),
  ...["'12'", "'+1'", "1.0", "1e3", "0x10", "010", "{value: 1}", "{}"].map((size) =>
    cluster(`per_connection_buffer_limit_bytes: ${size}`),
  ),
  ...["{seconds: 1}", "0.5s", "9223372035s"].map((time) => cluster(`connectTimeout: ${time}`)),
  cluster("http2_protocol_options:"),
  cluster("metadata: {filter_metadata: {a: null}}"),
  cluster("common_lb_config: {healthy_panic_threshold: {value: 5.5}}"),
  metadata("{}"),
  metadata("{'@type': x/envoy.config.core.v3.Address}"),
  metadata("{'@type': x/google.protobuf.StringValue}"),
];

const REFUSED = [
  "static_resources: {clusters: [&a {name: a}, {<<: *a, name: b}]}",
  ...["1", "yes", "[a]"].map((id) => `node: {id: ${id}}`),
  "node: []",
  "static_resources:\n  clusters:\n  -\n",
  ...["9", "''", "strict-dns"].map((type) => cluster(`type: ${type}`)),
  ...["1", "maybe"].map((flag) => cluster(`respect_dns_ttl: ${flag}`)),
  ...["1.5", "-1", "''", "' 1'", "true", "4294967296"].map((size) =>
    cluster(`per_connection_buffer_limit_bytes: ${size}`),
  ),
  ...["1", "250ms", ".5s", "1.s", "+1s", "1.0000000001s", "9223372036s"].map((time) =>
    cluster(`connect_timeout: ${time}`),
  ),
  cluster("ConnectTimeout: 1s"),
  cluster("http2_protocol_options: ''"),
  cluster("common_lb_config: {'@type': x/y}"),
  cluster("common_lb_config: {healthy_panic_threshold: 5}"),
  metadata("{'@type': envoy.config.core.v3.Address}"),
  metadata("{'@type': x/google.protobuf.Struct, a: 1}"),
];

/** Bootstraps as YAML text, and whether Envoy starts on each. */
export const YAML_FORMS = [...ACCEPTED.map((text) => [text, true]), ...REFUSED.map((text) => [text, false])];

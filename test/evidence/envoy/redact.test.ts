import { describe, expect, test } from "vitest";
import { messageNames, messageType } from "../../../src/evidence/envoy/api.js";
import { decode } from "../../../src/evidence/envoy/decode.js";
import { normalize } from "../../../src/evidence/envoy/normalize.js";
import { redact, redactText } from "../../../src/evidence/envoy/redact.js";
import { Redactor } from "../../../src/evidence/redactor.js";
import { wireOf } from "../../support/envoy-registry.js";
import { selfSigned } from "../../support/local-cluster-tls.js";

const SECRET = "hunter2-planted";
const BYTES = btoa(SECRET);
const KEY = `-----BEGIN EC PRIVATE KEY-----\n${SECRET}\n-----END EC PRIVATE KEY-----`;
const text = { inline_string: SECRET };
const url = (type) => `type.googleapis.com/${type}`;
const TLS = "envoy.extensions.transport_sockets.tls.v3";
const HTTP = "envoy.extensions.filters.http";
const ROUTE = "envoy.config.route.v3.Route";
const EXTENSION = "envoy.config.core.v3.TypedExtensionConfig";
const GRPC = "envoy.config.core.v3.GrpcService";
const google = (call) => [GRPC, { google_grpc: { call_credentials: [call] } }];
const header = (matcher) => [ROUTE, { match: { headers: [{ name: "Authorization", ...matcher }] } }];
const wasm = (config) => [`${HTTP}.wasm.v3.Wasm`, { config }];
const input = {
  name: "h",
  typed_config: { "@type": url("envoy.type.matcher.v3.HttpRequestHeaderMatchInput"), header_name: "x-api-key" },
};

const PLANTED = {
  "a private key": [`${TLS}.TlsCertificate`, { private_key: text, password: text }],
  "a private key as bytes": [
    `${TLS}.TlsCertificate`,
    { private_key: { inline_bytes: BYTES }, pkcs12: { inline_bytes: BYTES } },
  ],
  "a key pasted after its certificate": [
    `${TLS}.TlsCertificate`,
    { certificate_chain: { inline_string: `cert\n${KEY}` } },
  ],
  "a key provider's config": [
    `${TLS}.PrivateKeyProvider`,
    { typed_config: { "@type": url("google.protobuf.Struct"), value: { pin: SECRET } } },
  ],
  "ticket keys": [`${TLS}.TlsSessionTicketKeys`, { keys: [{ inline_bytes: BYTES }] }],
  "generic secrets": [`${TLS}.GenericSecret`, { secret: text, secrets: { a: { inline_bytes: BYTES } } }],
  "a gRPC key": [GRPC, { google_grpc: { channel_credentials: { ssl_credentials: { private_key: text } } } }],
  "basic auth users": [`${HTTP}.basic_auth.v3.BasicAuth`, { users: text }],
  "API keys": [`${HTTP}.api_key_auth.v3.ApiKeyAuth`, { credentials: [{ key: SECRET, client: "a" }] }],
  "context extensions": [`${HTTP}.ext_authz.v3.CheckSettings`, { context_extensions: { a: SECRET } }],
  "a Redis login": [
    "envoy.extensions.filters.network.redis_proxy.v3.RedisProtocolOptions",
    { auth_password: text, auth_username: text },
  ],
  "AWS keys": [
    "envoy.extensions.common.aws.v3.InlineCredentialProvider",
    { secret_access_key: SECRET, session_token: SECRET },
  ],
  "a SkyWalking token": ["envoy.config.trace.v3.ClientConfig", { backend_token: SECRET }],
  "an added header": [ROUTE, { request_headers_to_add: [{ header: { key: "x-any", value: `Bearer ${SECRET}` } }] }],
  "an added header as bytes": [ROUTE, { response_headers_to_add: [{ header: { key: "x-any", raw_value: BYTES } }] }],
  "a secret between percent signs": [
    ROUTE,
    { request_headers_to_add: [{ header: { key: "a", value: `%${SECRET}%` } }] },
  ],
  "a matched header": header({ string_match: { prefix: SECRET } }),
  "a header matched in the old way": header({ exact_match: SECRET }),
  "a header matched by a regex": header({ string_match: { safe_regex: { regex: `${SECRET}.*` } } }),
  "a header matched by a bad regex": header({ safe_regex_match: { regex: `(?!${SECRET})` } }),
  "a matched query parameter": [
    ROUTE,
    { match: { query_parameters: [{ name: "token", string_match: { exact: SECRET } }] } },
  ],
  "a matched cookie": [ROUTE, { match: { cookies: [{ name: "a", string_match: { exact: SECRET } }] } }],
  "an RBAC header": [
    "envoy.config.rbac.v3.Principal",
    { not_id: { header: { name: "x-api-key", string_match: { exact: SECRET } } } },
  ],
  "a matcher's predicate": [
    "xds.type.matcher.v3.Matcher",
    { matcher_list: { matchers: [{ predicate: { single_predicate: { input, value_match: { exact: SECRET } } } }] } },
  ],
  "a matcher's map": [
    "xds.type.matcher.v3.Matcher",
    { matcher_tree: { input, exact_match_map: { map: { [SECRET]: {} } } } },
  ],
  "gRPC metadata": [GRPC, { initial_metadata: [{ key: "a", value: SECRET }] }],
  "an access token": google({ access_token: SECRET }),
  "a refresh token": google({ google_refresh_token: SECRET }),
  "a JSON key": google({ service_account_jwt_access: { json_key: SECRET } }),
  "an IAM token": google({ google_iam: { authorization_token: SECRET } }),
  "a local JWKS": [`${HTTP}.jwt_authn.v3.JwtProvider`, { local_jwks: text }],
  Lua: [`${HTTP}.lua.v3.Lua`, { inline_code: `k = "${SECRET}"`, source_codes: { a: text }, default_source_code: text }],
  "a direct response": [ROUTE, { direct_response: { body: { inline_bytes: BYTES } } }],
  "Wasm settings as text": wasm({ configuration: { "@type": url("google.protobuf.StringValue"), value: SECRET } }),
  "Wasm settings as a Struct": wasm({
    configuration: { "@type": url("google.protobuf.Struct"), value: { a: [SECRET], "@b": SECRET, type_url: SECRET } },
  }),
  "Wasm's environment": wasm({
    vm_config: { environment_variables: { key_values: { ISTIO_META_WASM_IMAGE_PULL_SECRET: SECRET } } },
  }),
  "node metadata": [
    "envoy.config.core.v3.Node",
    { metadata: { ANNOTATIONS: { a: SECRET }, PROXY_CONFIG: { b: SECRET } } },
  ],
  "a credential in metadata": [
    "envoy.config.core.v3.Metadata",
    { filter_metadata: { a: { b: { api_token: [SECRET] } } } },
  ],
  "a URL's login and query": ["envoy.config.core.v3.HttpUri", { uri: `https://me:${SECRET}@host/keys?key=${SECRET}` }],
  "a health check's payload": ["envoy.config.core.v3.HealthCheck", { tcp_health_check: { send: { binary: BYTES } } }],
  "an unknown extension": ["xds.type.v3.TypedStruct", { type_url: url("acme.Filter"), value: { a: SECRET } }],
};

const packed = (type, fields) => [EXTENSION, { typed_config: { "@type": url(type), ...fields } }];
const WRAPPINGS = {
  "an Any": packed,
  "an Any in an Any": (type, fields) => packed(...packed(type, fields)),
  "a TypedStruct": (type, value) => packed("udpa.type.v1.TypedStruct", { type_url: url(type), value }),
};
const SOURCES = { "the wire": (type, json) => decode(type, wireOf(type, json)), JSON: normalize };

/** Whether the secret is there as text, or in any string read as base64. */
function shows(message) {
  const strings = JSON.stringify(message).split('"');
  return strings.some((each) => each.includes(SECRET) || Buffer.from(each, "base64").includes(SECRET));
}

describe.each(Object.entries(SOURCES))("from %s", (_, read) => {
  test.each(Object.entries(WRAPPINGS))("no planted secret is left in %s", (_, wrap) => {
    const leaks = Object.entries(PLANTED).filter(([name, planted]) => {
      const message = read(...wrap(...planted));
      expect(shows(message), `${name} was planted`).toBe(true);
      return shows(redact(EXTENSION, message, new Redactor()));
    });
    expect(leaks.map(([name]) => name)).toEqual([]);
  });
});

test("every text field that the API marks as sensitive is hidden", () => {
  const marked = messageNames().flatMap((name) =>
    messageType(name)
      .fields.filter(({ sensitive, type }) => sensitive && /^(string|bytes)$|DataSource$/.test(type))
      .map((field) => [name, field]),
  );
  expect(marked.length).toBeGreaterThan(20);
  for (const [name, field] of marked) {
    const one = { string: SECRET, bytes: BYTES }[field.type] ?? text;
    const message = { [field.name]: field.key ? { a: one } : field.list ? [one] : one };
    expect(shows(redact(name, structuredClone(message), new Redactor())), `${name}.${field.name}`).toBe(false);
  }
});

test("a changed secret still shows as a change, and an equal one as equal, also where a Struct is shared", () => {
  const redactor = new Redactor();
  const type = "envoy.config.core.v3.Metadata";
  const hidden = (token) => redact(type, decode(type, wireOf(type, { filter_metadata: { a: { token } } })), redactor);
  const [first, second, other] = [hidden("one"), hidden("one"), hidden("two")];
  expect(first).toEqual({ filter_metadata: { a: { token: redactor.digest("one") } } });
  expect(second).toEqual(first);
  expect(other).not.toEqual(first);
});

test("what rules need is left as it is", () => {
  const route = {
    match: { prefix: "/books", headers: [{ name: "x-canary", string_match: { exact: "yes" } }] },
    metadata: {
      filter_metadata: { istio: { config: "/apis/networking.istio.io/v1/namespaces/shop/virtual-service/web" } },
    },
    request_headers_to_add: [{ header: { key: "x-client", value: "%DOWNSTREAM_REMOTE_ADDRESS%" } }],
  };
  expect(redact(ROUTE, structuredClone(route), new Redactor())).toEqual(route);
  const certificate = { certificate_chain: { inline_string: selfSigned("web").cert } };
  expect(redact(`${TLS}.TlsCertificate`, structuredClone(certificate), new Redactor())).toEqual(certificate);
});

test.each([
  `Proto constraint validation failed: name: "web" private_key { inline_string: "${SECRET}" }`,
  `header { key: "authorization" value: "${SECRET}`,
  `Unable to parse JSON as proto: {"name":"web","inline_code":"a = \\"${SECRET}\\""}`,
  `script load error: [string "k = '${SECRET}'"]:1: unexpected symbol near '${SECRET}'`,
  `Failed to load ${KEY}`,
  `rejected Bearer ${SECRET} for https://me:${SECRET}@host/`,
])("a rejection's text loses its secret: %#", (rejection) => {
  expect(redactText(rejection)).not.toContain(SECRET);
  expect(redactText(rejection).slice(0, 8)).toBe(rejection.slice(0, 8));
});

import { constants, createHmac, generateKeyPairSync, sign } from "node:crypto";

// Calls to one listener with JWT providers, and the status that each gets. The peer tests hold a real Envoy to the same table.

const SECRET = "s3cr3t-s3cr3t-s3cr3t-s3cr3t-s3cr3t";
const [RSA, OTHER_RSA] = [1, 2].map(() => generateKeyPairSync("rsa", { modulusLength: 2048 }));
const EC = generateKeyPairSync("ec", { namedCurve: "P-256" });
const ED = generateKeyPairSync("ed25519");

const SIGNERS = {
  HS256: (text) => createHmac("sha256", SECRET).update(text).digest(),
  RS256: (text, { privateKey } = RSA) => sign("sha256", text, privateKey),
  PS256: (text) =>
    sign("sha256", text, { key: RSA.privateKey, padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: 32 }),
  ES256: (text) => sign("sha256", text, { key: EC.privateKey, dsaEncoding: "ieee-p1363" }),
  EdDSA: (text) => sign(null, text, ED.privateKey),
  none: () => Buffer.alloc(0),
};

const encoded = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
const inSeconds = (offset) => Math.floor(Date.now() / 1000) + offset;

function token(claims = {}, { alg = "RS256", kid, key } = {}) {
  const signed = `${encoded({ alg, kid })}.${encoded({ iss: "login", sub: "alice", aud: "shop", email: "s3cr3t@shop.test", ...claims })}`;
  return `${signed}.${SIGNERS[alg](Buffer.from(signed), key).toString("base64url")}`;
}

const keys = (...list) => ({ inline_string: JSON.stringify({ keys: list }) });
const publicKey = ({ publicKey: key }, more = {}) => ({ ...key.export({ format: "jwk" }), ...more });
const typed = (name, message, fields = {}) => ({
  name,
  typed_config: { "@type": `type.googleapis.com/envoy.extensions.filters.${message}`, ...fields },
});

const common = { payload_in_metadata: "payload", normalize_payload_in_metadata: { space_delimited_claims: ["scope"] } };
const providers = {
  login: {
    ...common,
    issuer: "login",
    audiences: ["shop"],
    local_jwks: keys(publicKey(RSA, { kid: "one" }), publicKey(EC), publicKey(ED)),
  },
  partner: {
    ...common,
    issuer: "partner",
    local_jwks: keys({ kty: "oct", k: Buffer.from(SECRET).toString("base64url") }),
  },
  staff: {
    ...common,
    issuer: "staff",
    from_headers: [{ name: "x-who" }],
    from_cookies: ["id"],
    local_jwks: keys(publicKey(RSA)),
  },
};

// As istiod writes it: any one provider, or else no token at all.
const names = Object.keys(providers).map((provider_name) => ({ provider_name }));
const optional = names.map((name) => ({ requires_any: { requirements: [name, { allow_missing: {} }] } }));
const requires = { requires_any: { requirements: [...names, { requires_all: { requirements: optional } }] } };

const claim = (key, value) => ({
  metadata: { filter: "envoy.filters.http.jwt_authn", path: [{ key: "payload" }, { key }], value },
});
const onPath = (exact, principal) => ({ permissions: [{ url_path: { path: { exact } } }], principals: [principal] });
const policies = {
  open: onPath("/", { any: true }),
  alice: onPath("/alice", claim("sub", { string_match: { exact: "alice" } })),
  write: onPath("/write", claim("scope", { list_match: { one_of: { string_match: { exact: "write" } } } })),
  header: onPath("/header", { header: { name: "authorization", present_match: true } }),
};

export const jwtListener = () =>
  structuredClone({
    name: "in",
    address: { socket_address: { address: "127.0.0.1", port_value: 0 } },
    filter_chains: [
      {
        filters: [
          typed("manager", "network.http_connection_manager.v3.HttpConnectionManager", {
            stat_prefix: "in",
            route_config: {
              virtual_hosts: [
                { name: "all", domains: ["*"], routes: [{ match: { prefix: "/" }, direct_response: { status: 200 } }] },
              ],
            },
            http_filters: [
              typed("jwt", "http.jwt_authn.v3.JwtAuthentication", {
                providers,
                rules: [{ match: { prefix: "/" }, requires }],
              }),
              typed("rbac", "http.rbac.v3.RBAC", { rules: { policies } }),
              typed("router", "http.router.v3.Router"),
            ],
          }),
        ],
      },
    ],
  });

const bearer = (...args) => ({ authorization: `Bearer ${token(...args)}` });

/** What is special, the status, the headers and the path. */
export const JWT_CASES = [
  ["no token", 200, {}],
  ["no token where one is needed", 403, {}, "/alice"],
  ...["RS256", "PS256", "ES256", "EdDSA"].map((alg) => [alg, 200, bearer({}, { alg }), "/alice"]),
  ["a second issuer", 200, bearer({ iss: "partner" }, { alg: "HS256" }), "/alice"],
  ["another subject", 403, bearer({ sub: "bob" }), "/alice"],
  ["one of several scopes", 200, bearer({ scope: "read write" }), "/write"],
  ["another scope", 403, bearer({ scope: "read" }), "/write"],
  ["a token that is taken off the request", 403, bearer(), "/header"],
  ["no JWT", 401, { authorization: "Bearer s3cr3t" }],
  ["no signature", 401, bearer({}, { alg: "none" })],
  ["an end that is no number", 401, bearer({ exp: "soon" })],
  ["another scheme", 200, { authorization: "Basic s3cr3t" }],
  ["a scheme in lower case", 403, { authorization: `bearer ${token()}` }, "/alice"],
  ["an unknown issuer", 401, bearer({ iss: "login/" })],
  ["no issuer", 401, bearer({ iss: undefined })],
  ["an expired token", 401, bearer({ exp: inSeconds(-600) })],
  ["an end within the skew", 200, bearer({ exp: inSeconds(-1) })],
  ["a token for later", 401, bearer({ nbf: inSeconds(600) })],
  ["another audience", 403, bearer({ aud: "bank" })],
  ["an audience with a scheme", 200, bearer({ aud: ["bank", "https://shop/"] })],
  ["another key", 401, bearer({}, { key: OTHER_RSA })],
  ["an unknown key id", 401, bearer({}, { kid: "two" })],
  ["an algorithm without a key", 401, bearer({}, { alg: "HS256" })],
  ["a token in the query", 200, {}, `/alice?access_token=${token()}`],
  ["a token in a header of its own", 200, { "x-who": token({ iss: "staff" }) }, "/alice"],
  ["a token in a cookie", 200, { cookie: `a=b; id=${token({ iss: "staff" })}` }, "/alice"],
  ["an issuer's token at another's place", 401, bearer({ iss: "staff" })],
].map(([name, status, headers, path = "/"]) => ({ name, status, headers, path }));

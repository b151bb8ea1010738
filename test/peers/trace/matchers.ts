import { typeUrl } from "../support/resources.js";

// Config and requests are drawn from the same few words, so that matchers often hold and often just miss.

export const HOSTS = ["shop.test", "api.shop.test", "a.b.shop.test", "shop.example", "shop.testing", "other"];
export const SEGMENTS = ["api", "api", "v1", "books", "API", "apix", "a.b", "7"];
export const HEADERS = ["x-env", "x-env", "x-n", "authorization", "x_under"];
export const VALUES = ["prod", "Prod", "prod,dev", "dev", "7", "-3", "+12", "a b", "a%20b", "a+b", ""];
export const PARAMETERS = ["q", "q", "Q", "token", "a%5Fb"];
export const COOKIES = ["group", "id"];
export const SOURCES = ["127.0.0.1", "127.0.0.9", "127.0.5.1", "127.9.0.1"];
export const CLIENTS = {
  web: { commonName: "web", uris: ["spiffe://shop.test/web"] },
  both: { commonName: "both", uris: ["spiffe://shop.test/job"], dns: ["job.shop.test"] },
  named: { commonName: "named", dns: ["api.shop.test"] },
  bare: { commonName: "bare" },
};
export const namesOf = ({ commonName, uris = [], dns = [] }) => [...uris, ...dns, `CN=${commonName}`];
export const IDENTITIES = Object.values(CLIENTS).flatMap(namesOf);

export const typed = (message, fields = {}) => ({ "@type": typeUrl(message), ...fields });
export const extension = (message, fields) => ({ name: message, typed_config: typed(message, fields) });

export const plainPath = (r) => `/${r.times(1, 2, () => r.pick(SEGMENTS)).join("/")}`;

export function cidr(r, addresses) {
  return { address_prefix: r.pick(addresses), prefix_len: r.chance(0.02) ? 0 : r.pick([8, 16, 24, 32, 32]) };
}

export function stringMatch(r, words) {
  const word = r.pick(words.filter(Boolean));
  const ignore_case = r.maybe(0.25, true);
  const literal = word.replace(/\W/g, "\\$&");
  return r.oneOf(
    () => ({ exact: r.pick(words), ignore_case }),
    () => ({ exact: word, ignore_case }),
    () => ({ prefix: word.slice(0, r.int(1, word.length)), ignore_case }),
    () => ({ suffix: word.slice(-r.int(1, word.length)), ignore_case }),
    () => ({ contains: word.slice(1, 4) || word, ignore_case }),
    () => ({
      safe_regex: { regex: r.pick([literal, `${literal}.*`, `(?i)${literal}`, ".*", ".+", "[a-z]+", "\\d+"]) },
    }),
  );
}

export function headerMatch(r) {
  const [name, words] = r.oneOf(
    ...Array(4).fill(() => [r.pick([...HEADERS, "X-Env"]), VALUES]),
    () => [":method", ["GET", "POST"]],
    () => [r.pick([":authority", "host"]), HOSTS],
    () => [":path", [plainPath(r), "/api?q=prod", "/api;v=1"]],
    () => [r.pick([":scheme", "x-forwarded-proto"]), ["http", "https"]],
  );
  const word = r.pick(words.filter(Boolean));
  const test = r.oneOf(
    ...Array(4).fill(() => ({ string_match: stringMatch(r, words) })),
    () => ({ present_match: r.chance(0.5) }),
    () => ({}),
    () => (name === "authorization" ? {} : { range_match: { start: r.pick([-5, 0, 7]), end: r.pick([7, 8, 20]) } }),
    () => ({ [r.pick(["exact_match", "prefix_match", "suffix_match", "contains_match"])]: word }),
  );
  return { name, ...test, invert_match: r.maybe(0.3, true), treat_missing_header_as_empty: r.maybe(0.2, true) };
}

export const uriTemplate = (r) =>
  extension("envoy.extensions.path.match.uri_template.v3.UriTemplateMatchConfig", {
    path_template: r.pick([
      "/{a}",
      "/api/{a}",
      "/{a=**}",
      "/*/{a=**}",
      "/{a=api/*}",
      "/{a}.b",
      "/{a}/books/",
      "/{a=*}/**",
    ]),
  });

const network = (name) => extension(`envoy.extensions.matching.common_inputs.network.v3.${name}`);

/** Inputs of a matcher tree, each with the values that it may have. */
export function treeInputs(r, { ips, ports }) {
  const header = (header_name) => extension("envoy.type.matcher.v3.HttpRequestHeaderMatchInput", { header_name });
  const ssl = (name) => extension(`envoy.extensions.matching.common_inputs.ssl.v3.${name}`);
  const connection = [
    [network("DestinationIPInput"), ips],
    [network("DestinationPortInput"), ports.map(String)],
    [network("SourceIPInput"), SOURCES],
    [network("DirectSourceIPInput"), SOURCES],
    [network("ServerNameInput"), HOSTS],
  ];
  return {
    chain: [
      ...connection,
      [network("SourceTypeInput"), ["local"]],
      [network("TransportProtocolInput"), ["tls", "raw_buffer"]],
      [network("ApplicationProtocolInput"), ["'h2','http/1.1'", "'http/1.1'", "'h2c'"]],
    ],
    peer: [...connection, [ssl("UriSanInput"), IDENTITIES], [ssl("DnsSanInput"), IDENTITIES]],
    headers: [
      [header(":path"), ["/", "/api", plainPath(r), plainPath(r)]],
      [header(r.pick(HEADERS)), VALUES],
      [header(":method"), ["GET", "POST"]],
    ],
  };
}

export function matcherTree(r, inputs, action, depth = 0) {
  const onMatch = () =>
    depth < 2 && r.chance(0.3) ? { matcher: matcherTree(r, inputs, action, depth + 1) } : { action: action() };
  function predicate(isNested = false) {
    const [input, words] = r.pick(inputs);
    if (isNested || r.chance(0.6))
      return { single_predicate: { input, value_match: withEngine(stringMatch(r, words)) } };
    const pair = { predicate: [predicate(true), predicate(true)] };
    return r.pick([{ or_matcher: pair }, { and_matcher: pair }, { not_matcher: predicate(true) }]);
  }
  const [input, words] = r.pick(inputs);
  const map = () => ({ map: Object.fromEntries(r.some(words.filter(Boolean), 3).map((word) => [word, onMatch()])) });
  const ranges = () =>
    r.some([8, 16, 24, 32], 3).map((prefix_len) => ({
      ranges: [{ address_prefix: r.pick(words), prefix_len }],
      exclusive: r.maybe(0.3, true),
      on_match: onMatch(),
    }));
  const byIp = () => ({ custom_match: extension("xds.type.matcher.v3.IPMatcher", { range_matchers: ranges() }) });
  const body = r.oneOf(
    () => ({ matcher_list: { matchers: r.times(1, 3, () => ({ predicate: predicate(), on_match: onMatch() })) } }),
    () => ({ matcher_tree: { input, exact_match_map: map() } }),
    () => ({ matcher_tree: { input, ...(input.name.endsWith("IPInput") ? byIp() : { prefix_match_map: map() }) } }),
  );
  return { ...body, on_no_match: r.maybe(depth === 0 ? 0.8 : 0.3, onMatch) };
}

/** The matcher of the xds package still needs its engine named. */
const withEngine = (match) => (match.safe_regex ? { safe_regex: { ...match.safe_regex, google_re2: {} } } : match);

import {
  COOKIES,
  extension,
  HOSTS,
  headerMatch,
  matcherTree,
  PARAMETERS,
  plainPath,
  stringMatch,
  treeInputs,
  uriTemplate,
  VALUES,
} from "./matchers.js";
import { perFilterConfig } from "./policies.js";

function routeMatch(r) {
  const path = r.oneOf(
    ...Array(3).fill(() => ({ prefix: r.pick(["/", "/", "", "/api", "/api/", "/api?q", "/a", plainPath(r)]) })),
    () => ({ path: plainPath(r) }),
    () => ({ path_separated_prefix: r.pick(["/api", plainPath(r)]) }),
    () => ({ safe_regex: { regex: r.pick(["/api.*", "/[a-z]+", ".*/\\d", "/[^/]*/[^/]*", ".*%.*", "api"]) } }),
    () => ({ path_match_policy: uriTemplate(r) }),
  );
  const query = () => ({
    name: r.pick([...PARAMETERS, "a_b"]),
    ...r.pick([{}, { present_match: r.chance(0.5) }, ...Array(3).fill({ string_match: stringMatch(r, VALUES) })]),
  });
  const cookie = () => ({
    name: r.pick(COOKIES),
    string_match: stringMatch(r, VALUES),
    invert_match: r.maybe(0.3, true),
  });
  const share = () => ({ default_value: { numerator: r.pick([0, 0, 0, 100, 100, 100, 50]) }, runtime_key: "share" });
  return {
    ...path,
    case_sensitive: r.maybe(0.25, false),
    headers: r.maybe(0.4, () => r.times(1, 2, () => headerMatch(r))),
    query_parameters: r.maybe(0.25, () => [query()]),
    cookies: r.maybe(0.12, () => [cookie()]),
    grpc: r.maybe(0.05, {}),
    tls_context: r.maybe(0.06, () => ({
      presented: r.maybe(0.7, () => r.chance(0.5)),
      validated: r.maybe(0.5, () => r.chance(0.5)),
    })),
    runtime_fraction: r.maybe(0.04, share),
    dynamic_metadata: r.maybe(0.03, () => [
      { filter: "none", path: [{ key: "k" }], value: { bool_match: true }, invert: r.chance(0.7) },
    ]),
  };
}

const substitution = (r, pairs) => {
  const [regex, text] = r.pick(pairs);
  return { pattern: { regex }, substitution: text };
};

function routeAction(r, match, clusters) {
  const cluster = () => (r.chance(0.08) ? "absent" : r.pick(clusters));
  const weighted = (at) => ({
    name: cluster(),
    weight: at === 0 ? r.int(1, 9) : r.pick([0, 5]),
    host_rewrite_literal: r.maybe(0.2, "leg.test"),
  });
  const target = r.oneOf(
    ...Array(6).fill(() => ({ cluster: cluster() })),
    () => ({ weighted_clusters: { clusters: r.times(1, 3, weighted) } }),
    () => ({ cluster_header: "x-cluster" }),
  );
  const template = { path_template_rewrite: r.pick(["/new/{a}", "/{a}/end"]) };
  const pathRewrite = match.path_match_policy
    ? () => ({
        path_rewrite_policy: extension(
          "envoy.extensions.path.rewrite.uri_template.v3.UriTemplateRewriteConfig",
          template,
        ),
      })
    : () =>
        r.pick([
          { prefix_rewrite: r.pick(["/", "/new", "/new/"]) },
          { prefix_rewrite: "/v2" },
          { path_rewrite: "/fixed" },
          {
            regex_rewrite: substitution(r, [
              ["^/([^/]*)(.*)$", "/x\\2/\\1"],
              ["a", "A"],
              ["i*$", "-"],
              ["/", "/\\0"],
            ]),
          },
        ]);
  const hostRewrite = () =>
    r.pick([
      { host_rewrite_literal: "inner.test" },
      { host_rewrite_header: "x-host" },
      { host_rewrite_path_regex: substitution(r, [["^/([a-z]*).*$", "h\\1.test"]]) },
    ]);
  return {
    ...target,
    ...r.maybe(0.4, pathRewrite),
    ...r.maybe(0.25, hostRewrite),
    cluster_not_found_response_code: r.maybe(0.3, () => r.pick(["NOT_FOUND", "INTERNAL_SERVER_ERROR"])),
  };
}

const DOMAINS = [
  ...HOSTS,
  "*.shop.test",
  "*.b.shop.test",
  "*shop.test",
  "*.test",
  "shop.*",
  "shop.test*",
  "api.*",
  "SHOP.example:8080",
  "shop.test:8080",
  "*:8080",
];
const REDIRECTS = ["MOVED_PERMANENTLY", "FOUND", "SEE_OTHER", "TEMPORARY_REDIRECT", "PERMANENT_REDIRECT"];

export function routeTable(r, name, site, clusters) {
  let count = 0;
  const overrides = () => r.maybe(0.15, () => perFilterConfig(r, site));
  function route(match = routeMatch(r)) {
    const action = r.oneOf(
      ...Array(8).fill(() => ({ route: routeAction(r, match, clusters) })),
      () => ({ redirect: { host_redirect: "elsewhere.test", response_code: r.pick(REDIRECTS) } }),
      () => ({ direct_response: { status: r.pick([200, 204, 404, 503]) } }),
    );
    return { name: `${name}-${count++}`, match, ...action, typed_per_filter_config: overrides() };
  }
  const routes = (most) => [...r.times(1, most, () => route()), ...(r.chance(0.6) ? [route({ prefix: "/" })] : [])];
  const action = () =>
    r.chance(0.4)
      ? extension("envoy.config.route.v3.Route", route())
      : extension("envoy.config.route.v3.RouteList", { routes: routes(2) });
  const { headers } = treeInputs(r, site);
  const owners = [...DOMAINS, "*", "*"].map((domain) => [domain, r.int(0, domain === "*" ? 3 : 5)]);
  const virtual_hosts = [0, 1, 2].flatMap((at) => {
    const domains = [...new Map(owners)].flatMap(([domain, owner]) => (owner === at ? [domain] : []));
    const choice = r.chance(0.15) ? { matcher: matcherTree(r, headers, action) } : { routes: routes(7) };
    const require_tls = r.maybe(0.06, "ALL");
    return domains.length > 0
      ? [{ name: `host-${at}`, domains, ...choice, require_tls, typed_per_filter_config: overrides() }]
      : [];
  });
  return {
    name,
    virtual_hosts,
    validate_clusters: false,
    ignore_port_in_host_matching: r.maybe(0.3, true),
    ignore_path_parameters_in_path_matching: r.maybe(0.2, true),
    vhost_header: r.maybe(0.04, "x-host"),
    typed_per_filter_config: overrides(),
  };
}

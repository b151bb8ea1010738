import {
  cidr,
  extension,
  HOSTS,
  headerMatch,
  IDENTITIES,
  matcherTree,
  plainPath,
  SOURCES,
  stringMatch,
  treeInputs,
  typed,
  uriTemplate,
} from "./matchers.js";

const HTTP = "envoy.extensions.filters.http";

const ofRequest = (r) => [
  () => ({ header: headerMatch(r) }),
  () => ({ url_path: { path: stringMatch(r, [plainPath(r), "/api"]) } }),
];

function permission(r, site, isHttp, depth = 0) {
  const inner = () => permission(r, site, isHttp, depth + 1);
  const sets = [
    () => ({ [r.pick(["and_rules", "or_rules"])]: { rules: r.times(1, 3, inner) } }),
    () => ({ not_rule: inner() }),
  ];
  return r.oneOf(
    () => ({ any: true }),
    () => ({ destination_ip: cidr(r, site.ips) }),
    () => ({ destination_port: r.pick(site.ports) }),
    () => ({ destination_port_range: { start: site.ports[0], end: site.ports[0] + r.int(1, 2) } }),
    () => ({ requested_server_name: stringMatch(r, [...HOSTS, ""]) }),
    ...(isHttp ? [...ofRequest(r), () => ({ uri_template: uriTemplate(r) })] : []),
    ...(depth < 2 ? sets : []),
  );
}

function principal(r, isHttp, depth = 0) {
  const inner = () => principal(r, isHttp, depth + 1);
  const sets = [
    () => ({ [r.pick(["and_ids", "or_ids"])]: { ids: r.times(1, 3, inner) } }),
    () => ({ not_id: inner() }),
  ];
  return r.oneOf(
    () => ({ any: true }),
    () => ({ authenticated: {} }),
    ...Array(3).fill(() => ({ authenticated: { principal_name: stringMatch(r, IDENTITIES) } })),
    () => ({ [r.pick(["source_ip", "direct_remote_ip", "remote_ip", "remote_ip"])]: cidr(r, SOURCES) }),
    () => ({
      metadata: {
        filter: "none",
        path: [{ key: "k" }],
        value: { present_match: r.chance(0.5) },
        invert: r.chance(0.5),
      },
    }),
    ...(isHttp ? ofRequest(r) : []),
    ...(depth < 2 ? sets : []),
  );
}

/** The fields that the HTTP and the network filter share. */
function rbac(r, site, isHttp) {
  const policy = () => ({
    permissions: r.times(1, 2, () => permission(r, site, isHttp)),
    principals: r.times(1, 2, () => principal(r, isHttp)),
  });
  const rules = (action = r.pick(["ALLOW", "ALLOW", "DENY", "DENY", "LOG"])) => ({
    action,
    policies: Object.fromEntries(
      r.times(r.chance(0.03) ? 0 : 1, action === "ALLOW" ? 5 : 2, (at) => [
        `${r.pick(["a", "B", "z"])}${at}`,
        policy(),
      ]),
    ),
  });
  const { peer, headers } = treeInputs(r, site);
  const action = () =>
    extension("envoy.config.rbac.v3.Action", {
      name: `t${r.int(0, 99)}`,
      action: r.pick(["ALLOW", "ALLOW", "DENY", "LOG"]),
    });
  return {
    rules: r.maybe(0.9, rules),
    shadow_rules: r.maybe(0.2, rules),
    matcher: r.maybe(0.2, () => matcherTree(r, isHttp ? [...peer, ...headers] : peer, action)),
  };
}

export const networkRbac = (r, site) =>
  extension("envoy.extensions.filters.network.rbac.v3.RBAC", { stat_prefix: "l4", ...rbac(r, site, false) });

function fault(r) {
  const status = r.pick([{ http_status: 418 }, { http_status: 503 }]);
  const abort = { ...status, percentage: { numerator: r.pick([0, 100, 100]) } };
  return typed(`${HTTP}.fault.v3.HTTPFault`, { abort, headers: r.times(1, 2, () => headerMatch(r)) });
}

export function httpFilters(r, site) {
  const filters = [
    r.maybe(0.4, () => ({ name: "rbac", typed_config: typed(`${HTTP}.rbac.v3.RBAC`, rbac(r, site, true)) })),
    r.maybe(0.3, () => ({ name: "fault", typed_config: fault(r) })),
    r.maybe(0.15, () => ({ name: "rbac2", typed_config: typed(`${HTTP}.rbac.v3.RBAC`, rbac(r, site, true)) })),
  ];
  const switched = filters.flatMap((filter) => (filter ? [{ ...filter, disabled: r.maybe(0.25, true) }] : []));
  return [...switched, extension(`${HTTP}.router.v3.Router`)];
}

export function perFilterConfig(r, site) {
  const name = r.pick(["rbac", "rbac", "rbac2", "fault"]);
  const own =
    name === "fault"
      ? fault(r)
      : typed(`${HTTP}.rbac.v3.RBACPerRoute`, { rbac: r.maybe(0.7, () => rbac(r, site, true)) });
  const wrapped = (fields) => typed("envoy.config.route.v3.FilterConfig", fields);
  return { [name]: r.pick([own, own, wrapped({ config: own }), wrapped({ disabled: true }), wrapped({ config: {} })]) };
}

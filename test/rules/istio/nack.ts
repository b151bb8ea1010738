import { ask, declare, edit, lose, recorded } from "../../support/istio-world.js";
import { error, healthy, instead } from "../../support/world-cases.js";

const VALUE = "spec.configPatches[0].patch.value";
const LEGACY = `EnvoyFilter/legacy-host ${VALUE}.domains[0]`;
const MAGLEV = `EnvoyFilter/maglev ${VALUE}.maglev_lb_config.table_size`;
const PROXY_LOGS = /^log (?!istio-system)/;
const OWN_FILTERS = /^list envoyfilters\S+ (?!istio-system|\*)/;

const rotated = edit(PROXY_LOGS, () => ({ rejections: {}, from: Number.MAX_SAFE_INTEGER }));
const without = (name) => edit(OWN_FILTERS, (filters) => filters.filter(({ metadata }) => metadata.name !== name));
const forgotten = edit(/^istiod-sync /, (rows) => {
  for (const { types } of rows) if (types.rds) types.rds = { state: "synced" };
});

/** Rewrites the EnvoyFilter whose only patch merges a timeout into a virtual host that does not exist. */
const deadline = (change) => [
  recorded("patch-matches-nothing"),
  edit(OWN_FILTERS, ([filter]) => {
    const [patch] = filter.spec.configPatches;
    change(patch, `web.${filter.metadata.namespace}.svc.cluster.local`, filter.spec);
  }),
];
const inHost = (name) => ({ context: "SIDECAR_OUTBOUND", routeConfiguration: { vhost: { name } } });
const besideFilter = (name) => ({
  applyTo: "HTTP_FILTER",
  match: {
    listener: {
      filterChain: { filter: { name: "envoy.filters.network.http_connection_manager", subFilter: { name } } },
    },
  },
  patch: { operation: "INSERT_BEFORE", value: { name: "late" } },
});
const unused = (when, field, change) =>
  error(when, `EnvoyFilter/deadline spec.configPatches[0].${field}`, ...deadline(change));
const selecting = (app) =>
  deadline((patch, host, spec) => {
    patch.match = inHost(`${host}:80`);
    spec.workloadSelector.labels.app = app;
  });

export const NACK = {
  "config-rejected": [
    error("a patch repeats a domain", LEGACY, recorded("nack-route")),
    error("only the proxy's log has it", LEGACY, recorded("nack-route.tenant")),
    error("only istiod has it", LEGACY, recorded("nack-route"), lose(PROXY_LOGS)),
    error("istiod has forgotten it", LEGACY, recorded("nack-route"), forgotten),
    error("no log has it, and istiod has forgotten it", LEGACY, recorded("nack-route"), forgotten, rotated),
    error("a tenant's log has rotated", LEGACY, recorded("nack-route.tenant"), rotated),
    error(
      "the patch is where a tenant cannot read, and an innocent one came later",
      "Deployment/client",
      recorded("nack-route.tenant"),
      without("legacy-host"),
      edit(/^list virtualservices/, () => []),
      declare("EnvoyFilter", "innocent", {
        configPatches: [{ applyTo: "HTTP_ROUTE", patch: { operation: "MERGE", value: { route: { timeout: "7s" } } } }],
      }),
    ),
    error(
      "an added cluster has a host name",
      `EnvoyFilter/tracing ${VALUE}.load_assignment.endpoints[0].lb_endpoints[0].endpoint.address.socket_address.address`,
      recorded("nack-cluster.tenant"),
    ),
    error(
      "one of two scripts does not parse",
      `EnvoyFilter/sign ${VALUE}.typed_config.default_source_code`,
      recorded("nack-bad-lua.tenant"),
    ),
    error(
      "the validator admits a header variable that Envoy lacks",
      'VirtualService/web spec.http[0].headers.request.set["x-client"]',
      recorded("nack-virtual-service.tenant"),
    ),
    error(
      "a ServiceEntry has a partial wildcard",
      "ServiceEntry/buckets spec.hosts[0]",
      recorded("nack-service-entry"),
    ),
    error(
      "innocent patches are on the same route",
      "EnvoyFilter/headers spec.configPatches[1].patch.value.request_headers_to_add[0].header.key",
      recorded("nack-among-innocents"),
    ),
    error(
      "the pod never became ready, and its Envoy cannot be asked",
      `EnvoyFilter/cors ${VALUE}`,
      recorded("nack-never-ready.tenant"),
      lose(/^envoy-\w+ \S+\/web-/),
    ),
    error(
      "a patch repeats a domain that istiod has written too",
      `EnvoyFilter/aliases ${VALUE}.domains[0]`,
      recorded("nack-forgotten-route.tenant"),
    ),
    error("the refused cluster stays warming, and no NACK is sent", MAGLEV, recorded("nack-stays-warming")),
    error("a tenant's refused cluster stays warming", MAGLEV, recorded("nack-stays-warming.tenant")),
    error("the refused cluster stays warming, and no log has it", MAGLEV, recorded("nack-stays-warming"), rotated),
    healthy("the patch has been deleted, and the log still has the rejection", recorded("nack-withdrawn")),
    healthy(
      "a tenant's patch has been deleted",
      recorded("nack-withdrawn.tenant"),
      ask((question) => {
        question.status = undefined;
      }),
    ),
  ],
  "patch-unused": [
    unused("its virtual host has the pod's port", "match.routeConfiguration.vhost.name", () => {}),
    unused("its virtual host has a short name", "match.routeConfiguration.vhost.name", (patch) => {
      patch.match = inHost("web:80");
    }),
    unused("its cluster has a short name", "match.cluster.service", (patch) => {
      Object.assign(patch, { applyTo: "CLUSTER", match: { cluster: { service: "web" } } });
    }),
    unused("it names the router as Envoy once did", "match.listener.filterChain.filter.subFilter.name", (patch) => {
      Object.assign(patch, besideFilter("envoy.router"));
    }),
    unused("it names the called host on the inbound side", "match.context", (patch, host) => {
      patch.match = { ...inHost(`${host}:80`), context: "SIDECAR_INBOUND" };
    }),
    unused("it would REPLACE a route", "patch", (patch, host) => {
      patch.match = inHost(`${host}:80`);
      patch.patch.operation = "REPLACE";
    }),
    unused("its field is misspelt", "patch.value.route.timeot", (patch, host) => {
      patch.match = inHost(`${host}:80`);
      patch.patch.value = { route: { "@unknown": ["timeot"] } };
    }),
    healthy(
      "it is for another Service",
      ...deadline((patch, host) => (patch.match = inHost(`${host.replace("web", "billing")}:80`))),
    ),
    healthy("it is for another release", ...deadline((patch) => (patch.match.proxy = { proxyVersion: "^1\\.2\\..*" }))),
    healthy("it is for gateways", ...deadline((patch) => (patch.match.context = "GATEWAY"))),
    healthy(
      "it is for every pod that has a JWT filter",
      ...deadline((patch, _, spec) => {
        Object.assign(patch, besideFilter("envoy.filters.http.jwt_authn"));
        spec.workloadSelector = undefined;
      }),
    ),
    instead(
      "config-rejected",
      "its table is rejected",
      recorded("nack-route"),
      declare("EnvoyFilter", "later", {
        workloadSelector: { labels: { app: "client" } },
        configPatches: [
          {
            applyTo: "ROUTE_CONFIGURATION",
            match: { routeConfiguration: { portNumber: 8080 } },
            patch: { operation: "MERGE", value: { validate_clusters: true } },
          },
        ],
      }),
    ),
  ],
  "filter-selects-nothing": [
    error("its selector has a slip", "EnvoyFilter/deadline spec.workloadSelector.labels", ...selecting("clinet")),
    healthy("it selects a workload that is not here", ...selecting("billing")),
  ],
};

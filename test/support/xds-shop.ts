import { ADS, httpListener, loopback, type Resource, TYPES, typeUrl } from "../peers/support/resources.js";
import { selfSigned } from "./local-cluster-tls.js";

// A small config that uses all six types, for the tests of `xds get`.

export const PLANTED = "planted-secret-value";
export const PRIVATE_KEY = `${selfSigned("client").key}${PLANTED}`;

export const edsCluster = (name: string, more: object = {}): Resource => ({
  "@type": TYPES.cds,
  name,
  type: "EDS",
  eds_cluster_config: { eds_config: ADS },
  ...more,
});

export const endpoints = (name: string, ...ports: number[]): Resource => ({
  "@type": TYPES.eds,
  cluster_name: name,
  ...(ports.length > 0 && {
    endpoints: [
      {
        locality: { region: "north", zone: "a" },
        lb_endpoints: ports.map((port) => ({ endpoint: { address: loopback(port) }, health_status: "HEALTHY" })),
      },
    ],
  }),
});

/** Each cluster gets the paths under its name. */
export const routes = (...clusters: string[]): Resource => ({
  "@type": TYPES.rds,
  name: "shop",
  virtual_hosts: [
    {
      name: "all",
      domains: ["*"],
      routes: clusters.map((cluster) => ({ match: { prefix: `/${cluster}` }, route: { cluster } })),
    },
  ],
});

const tls = {
  name: "envoy.transport_sockets.tls",
  typed_config: {
    "@type": typeUrl("envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext"),
    common_tls_context: { tls_certificate_sds_secret_configs: [{ name: "client", sds_config: ADS }] },
  },
};

function listener(): Resource {
  const edge = httpListener("edge", "shop", 8080);
  const cors = typeUrl("envoy.extensions.filters.http.cors.v3.Cors");
  const discovered = { name: "cors", config_discovery: { config_source: ADS, type_urls: [cors] } };
  edge.filter_chains[0].filters[0].typed_config.http_filters.unshift(discovered);
  return edge;
}

export const shop = (): Resource[] => [
  edsCluster("web"),
  edsCluster("api", { transport_socket: tls }),
  endpoints("web", 9001, 9002),
  endpoints("api", 9003),
  {
    "@type": TYPES.sds,
    name: "client",
    tls_certificate: {
      certificate_chain: { filename: "/certs/client.pem" },
      private_key: { inline_string: PRIVATE_KEY },
    },
  },
  {
    "@type": TYPES.ecds,
    name: "cors",
    typed_config: { "@type": typeUrl("envoy.extensions.filters.http.cors.v3.Cors") },
  },
  listener(),
  routes("web", "api"),
];

export const idOf = (resource: Resource): string =>
  `${Object.entries(TYPES).find(([, url]) => url === resource["@type"])?.[0]} ${resource.name ?? resource.cluster_name}`;

/** `resources` without those of these ids, such as "cds web", and with these in place of their namesakes. */
export function edited(resources: Resource[], ...edits: (Resource | string)[]): Resource[] {
  const touched = edits.map((edit) => (typeof edit === "string" ? edit : idOf(edit)));
  return [
    ...resources.filter((each) => !touched.includes(idOf(each))),
    ...edits.filter((edit) => typeof edit !== "string"),
  ];
}

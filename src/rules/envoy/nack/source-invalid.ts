import { contentOf, type FieldPath, type Messages, marksOf, typeNameOf } from "../../../evidence/envoy/messages.js";
import { defineConfigRule, type Refuse, refuser, type Scan } from "../config-rule.js";
import { nameSuggester } from "../references.js";
import { quoted } from "../wording.js";

type ApiSource = Messages["envoy.config.core.v3.ApiConfigSource"];

function checkShape(source: ApiSource, isAds: boolean, refuse: Refuse): void {
  const { api_type: type, grpc_services: services = [], cluster_names: names = [] } = source;
  if (type === undefined) refuse(true, "api_type", "the source has no api_type", "Write GRPC, DELTA_GRPC or REST.");
  else if (/^AGGREGATED/.test(type))
    refuse(true, "api_type", `${type} is not supported here`, "Write GRPC or DELTA_GRPC.");
  else if (type === "REST") {
    refuse(isAds, "api_type", "ADS works only over gRPC", "Write GRPC or DELTA_GRPC.");
    refuse(
      names.length !== 1 || services.length > 0,
      "cluster_names",
      "a REST source needs one cluster name and no gRPC service",
      "Write cluster_names: [NAME].",
    );
    refuse(!source.refresh_delay, "refresh_delay", "a REST source has no refresh_delay", "Add one, such as 5s.");
  } else
    refuse(
      names.length > 0 || services.length === 0 || services.length > (isAds ? 2 : 1),
      "grpc_services",
      "a gRPC source needs one gRPC service and no cluster_names",
      "Write grpc_services: [{envoy_grpc: {cluster_name: NAME}}].",
    );
}

function serverOf({ cluster_names, grpc_services }: ApiSource): [string | undefined, FieldPath] {
  return cluster_names
    ? [cluster_names[0], ["cluster_names", 0]]
    : [grpc_services?.[0]?.envoy_grpc?.cluster_name, ["grpc_services", 0, "envoy_grpc", "cluster_name"]];
}

/** Whether a cluster that is not static here is not static at all. A masked dump may lack its clusters. */
const knowsStatics = ({ set, config, isDumped }: Scan): boolean =>
  set.bootstrap !== undefined && (!isDumped || config.isComplete("cds"));

export const sourceInvalid = defineConfigRule({
  id: "envoy/source-invalid",
  axis: "nack",
  stage: "control-plane",
  page: {
    title: "A config source cannot be subscribed to",
    cause:
      "A gRPC source needs one gRPC service, and a REST source one cluster name and a refresh_delay. Its cluster must be in the bootstrap, and not of type EDS. A source of ads needs the bootstrap's ads_config: without it Envoy 1.40 crashes, though --mode validate passes.",
    fix: "Change the field that the finding names.",
  },
  watch(scan) {
    const suggest = nameSuggester(scan);
    return {
      wants: ({ byName }) => byName.has("transport_api_version"),
      every({ transport_api_version }, _, path) {
        if (transport_api_version === "V2")
          scan.reject([...path, "transport_api_version"], "the v2 transport is retired", "Write V3.");
      },
      "envoy.config.core.v3.ConfigSource": (source, path) => {
        const { ads, self, path: file, path_config_source: watched, api_config_source: api } = source;
        // Elsewhere a constraint of the API says so.
        if (!(ads ?? self ?? file ?? watched ?? api) && path.at(-2) === "config_discovery")
          scan.reject(path, "the config source is empty", "Write ads: {}, or name another source.");
        const { bootstrap } = scan.set;
        if (
          ads &&
          bootstrap &&
          !bootstrap.dynamic_resources?.ads_config &&
          !marksOf(bootstrap.dynamic_resources ?? bootstrap)["@invalid"]
        )
          scan.reject(
            [...path, "ads"],
            "the source is ADS, and the bootstrap has no ads_config",
            "Add dynamic_resources.ads_config, or name another source.",
          );
        if (self) scan.reject([...path, "self"], "Envoy does not implement the source self", "Write ads: {}.");
        const name = file ?? watched?.path;
        if (name && !scan.isDumped)
          scan.skip("config files", "Envoy needs them on its disk; lint them beside this one", name);
      },
      "envoy.config.core.v3.ApiConfigSource": (source, path) => {
        if (!marksOf(source)["@invalid"]) checkShape(source, path.at(-1) === "ads_config", refuser(scan, path));
        const [name, field] = serverOf(source);
        const cluster = name === undefined ? undefined : scan.config.find("cds", name);
        if (name === undefined || (cluster?.isStatic && cluster.body.type !== "EDS")) return;
        if (!knowsStatics(scan)) scan.skip("xDS server clusters", "they would be in the bootstrap", name);
        else
          scan.reject(
            [...path, ...field],
            cluster?.isStatic
              ? `the xDS server's cluster ${quoted(name)} is of type EDS`
              : `the bootstrap has no cluster ${quoted(name)} for the xDS server`,
            `${suggest("cds", name)}Define it in static_resources.clusters, with the type STATIC or STRICT_DNS.`,
          );
      },
      "envoy.extensions.filters.network.http_connection_manager.v3.Rds": (rds, path) => {
        if (!rds.config_source && !rds.route_config_name?.startsWith("xdstp:") && !marksOf(rds)["@invalid"])
          scan.reject(
            [...path, "config_source"],
            "rds does not say where the route table comes from",
            "Add config_source: {ads: {}}, or name another source.",
          );
      },
      "envoy.config.core.v3.ExtensionConfigSource": (source, path) => {
        const refuse = refuser(scan, path);
        const { default_config: fallback, type_urls = [] } = source;
        refuse(
          source.apply_default_config_without_warming && !fallback,
          "default_config",
          "there is no default config to apply",
          "Add default_config.",
        );
        refuse(
          fallback && !type_urls.map(typeNameOf).includes(contentOf(fallback).type),
          "default_config",
          "the default config's type is not among type_urls",
          "Add its type there.",
        );
      },
    };
  },
});

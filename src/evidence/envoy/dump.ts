import { isRecord } from "../../support/collections.js";
import type { Redactor } from "../redactor.js";
import { type Any, type FieldPath, type Messages, unpack } from "./messages.js";
import { normalize } from "./normalize.js";
import { redactText } from "./redact.js";
import { type Resource, type ResourceSet, resourceOf, splitBootstrap, type XdsType } from "./resources.js";

export interface Rejection {
  type: XdsType;
  /** Empty where Envoy does not say which resource it was. */
  name: string;
  details: string;
  at?: string;
  resource?: Resource;
}

/** An admin config_dump, Envoy's or istiod's. `resources` are those in effect. */
export interface Dump extends ResourceSet {
  /** Accepted, and waiting for something that they refer to. */
  warming: Resource[];
  /** Envoy fills this for listeners only. */
  rejections: Rejection[];
  /** The names of replaced or removed listeners whose connections are still open. */
  draining: string[];
  /** The version of the last response of each type. After a partial rejection it is the rejected one's. */
  versions: Partial<Record<XdsType, string>>;
  /** When Envoy started, and when a resource of each type last changed, in Unix milliseconds by its own clock. */
  times?: Partial<Record<XdsType | "start", number>>;
}

type Entry = {
  version_info?: string;
  last_updated?: string;
  error_state?: Messages["envoy.admin.v3.UpdateFailureState"];
};

class DumpReader {
  readonly dump: Dump = { resources: [], complete: [], warming: [], rejections: [], draining: [], versions: {} };

  constructor(private readonly redactor: Redactor) {}

  #resource(type: XdsType, any: Any, at: FieldPath, version?: string): Resource {
    return { ...resourceOf(type, any, this.redactor), version, at };
  }

  #time(of: XdsType | "start", time: string | undefined): void {
    const { times = {} } = this.dump;
    if (time) this.dump.times = { ...times, [of]: Math.max(times[of] ?? 0, Date.parse(time)) };
  }

  #rejection(type: XdsType, name: string, { error_state }: Entry, at: FieldPath): void {
    if (!error_state) return;
    const { details = "", last_update_attempt, failed_configuration: failed } = error_state;
    const resource = failed?.["@type"]
      ? this.#resource(type, failed, [...at, "error_state", "failed_configuration"])
      : undefined;
    this.dump.rejections.push({
      type,
      name: name || (resource?.name ?? ""),
      details: redactText(details),
      at: last_update_attempt,
      resource,
    });
  }

  /** `list` says by its name whether its entries are static, active or warming. */
  #entries<K extends string>(
    type: XdsType,
    at: FieldPath,
    list: string,
    entries: (Entry & { [key in K]?: Any })[] | undefined,
    key: K,
  ): void {
    for (const [index, entry] of (entries ?? []).entries()) {
      const any = entry[key];
      const resource = any && this.#resource(type, any, [...at, list, index, key], entry.version_info);
      if (resource && list.startsWith("static")) resource.isStatic = true;
      else this.#time(type, entry.last_updated);
      if (resource) this.dump[list.includes("warming") ? "warming" : "resources"].push(resource);
      this.#rejection(type, resource?.name ?? "", entry, [...at, list, index]);
    }
  }

  #listeners(section: Messages["envoy.admin.v3.ListenersConfigDump"], at: FieldPath): void {
    this.#entries("lds", at, "static_listeners", section.static_listeners, "listener");
    for (const [index, entry] of (section.dynamic_listeners ?? []).entries()) {
      for (const [state, into] of [
        ["active_state", "resources"],
        ["warming_state", "warming"],
      ] as const) {
        const { listener, version_info, last_updated } = entry[state] ?? {};
        this.#time("lds", last_updated);
        if (listener)
          this.dump[into].push(
            this.#resource("lds", listener, [...at, "dynamic_listeners", index, state, "listener"], version_info),
          );
      }
      if (entry.draining_state) this.dump.draining.push(entry.name ?? "");
      this.#rejection("lds", entry.name ?? "", entry, [...at, "dynamic_listeners", index]);
    }
  }

  read(section: Any, at: FieldPath): void {
    const { dump } = this;
    const whole = (type: XdsType, version?: string): void => {
      dump.complete.push(type);
      if (version !== undefined) dump.versions[type] = version;
    };
    const { bootstrap, last_updated } = unpack(section, "envoy.admin.v3.BootstrapConfigDump") ?? {};
    this.#time("start", last_updated);
    // The other sections repeat its static resources.
    if (bootstrap) dump.bootstrap = splitBootstrap({ ...bootstrap, static_resources: {} }, this.redactor).bootstrap;
    const listeners = unpack(section, "envoy.admin.v3.ListenersConfigDump");
    if (listeners) {
      whole("lds", listeners.version_info);
      this.#listeners(listeners, at);
    }
    const clusters = unpack(section, "envoy.admin.v3.ClustersConfigDump");
    if (clusters) {
      whole("cds", clusters.version_info);
      for (const list of ["static_clusters", "dynamic_active_clusters", "dynamic_warming_clusters"] as const)
        this.#entries("cds", at, list, clusters[list], "cluster");
    }
    // Static route tables and endpoints are those inline in listeners and clusters, so they are not read twice.
    const routes = unpack(section, "envoy.admin.v3.RoutesConfigDump");
    if (routes) {
      whole("rds");
      this.#entries("rds", at, "dynamic_route_configs", routes.dynamic_route_configs, "route_config");
    }
    const endpoints = unpack(section, "envoy.admin.v3.EndpointsConfigDump");
    if (endpoints) {
      whole("eds");
      this.#entries("eds", at, "dynamic_endpoint_configs", endpoints.dynamic_endpoint_configs, "endpoint_config");
      // An EDS cluster in the bootstrap has its endpoints listed as static.
      const eds = new Set(
        dump.resources.flatMap((each) =>
          each.type === "cds" && each.body.type === "EDS"
            ? [each.body.eds_cluster_config?.service_name ?? each.name]
            : [],
        ),
      );
      const fetched = endpoints.static_endpoint_configs?.map((entry) =>
        eds.has(String(entry.endpoint_config?.cluster_name)) ? entry : {},
      );
      this.#entries("eds", at, "static_endpoint_configs", fetched, "endpoint_config");
      // Envoy rebuilds endpoints for a dump, and gives a locality that came with no weight a 0, which it would refuse.
      for (const locality of dump.resources.flatMap((each) => (each.type === "eds" && each.body.endpoints) || []))
        if (locality.load_balancing_weight === 0) delete locality.load_balancing_weight;
    }
    const secrets = unpack(section, "envoy.admin.v3.SecretsConfigDump");
    if (secrets) {
      whole("sds");
      for (const list of ["static_secrets", "dynamic_active_secrets", "dynamic_warming_secrets"] as const)
        this.#entries("sds", at, list, secrets[list], "secret");
    }
    const filters = unpack(section, "envoy.admin.v3.EcdsConfigDump");
    if (filters) {
      whole("ecds");
      this.#entries("ecds", at, "ecds_filters", filters.ecds_filters, "ecds_filter");
    }
  }
}

/** Takes the parsed JSON of /config_dump, in either spelling. */
export function readDump(json: Record<string, unknown>, redactor: Redactor): Dump {
  // The list of compiled-in extensions is a quarter of a sidecar's dump, and says nothing of its config.
  const [first]: ({ bootstrap?: { node?: unknown } } | null)[] = Array.isArray(json.configs) ? json.configs : [];
  if (isRecord(first?.bootstrap?.node)) first.bootstrap.node.extensions = [];
  const { configs } = normalize("envoy.admin.v3.ConfigDump", json);
  if (!configs) throw new Error('it is not a config_dump: it has no list "configs"');
  const reader = new DumpReader(redactor);
  for (const [index, section] of configs.entries()) reader.read(section, ["configs", index]);
  const { dump } = reader;
  // Envoy lists a rejected listener twice, once without its name.
  const named = dump.rejections.filter(({ name }) => name !== "");
  const isRepeat = (each: Rejection): boolean =>
    named.some(
      (other) =>
        other.details === each.details &&
        (each.name === "" || (other.name === each.name && named.indexOf(other) < named.indexOf(each))),
    );
  return { ...dump, rejections: dump.rejections.filter((each) => !isRepeat(each)) };
}

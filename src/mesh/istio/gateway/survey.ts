import { CONNECTION_MANAGER, unpack } from "../../../evidence/envoy/messages.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import type { Config } from "../../envoy/config.js";
import { listenerAt } from "../../envoy/trace/listener.js";
import type { Arrival } from "../../envoy/trace/types.js";
import { serviceSelects } from "../../kube/services.js";
import type { Call } from "../call.js";
import { isGateway } from "../proxy.js";

const someName = (pattern: string): string => pattern.replace("*", "any");

/** With no call named, one for each filter chain and virtual host that a gateway has on the port. A port that it does not use has none. */
export function everyArrival(arrival: Arrival, config: Config): Arrival[] {
  return (listenerAt(arrival, config)?.body.filter_chains ?? []).flatMap(
    ({ filter_chain_match, filters = [], transport_socket }) => {
      const [name] = filter_chain_match?.server_names ?? [];
      const hello = { sni: name && someName(name), alpn: [], principals: ["any"] };
      const tls = name || transport_socket ? [hello] : [];
      const [manager] = filters.flatMap(({ typed_config }) => unpack(typed_config, CONNECTION_MANAGER) ?? []);
      if (!manager) return [{ ...arrival, tls }];
      const hosts = config.find("rds", manager.rds?.route_config_name ?? "")?.body.virtual_hosts ?? [];
      return hosts.flatMap(({ domains: [domain = "*"] = [], routes = [] }) =>
        routes.length > 0 && arrival.request
          ? [{ ...arrival, tls, request: { ...arrival.request, authority: someName(domain) } }]
          : [],
      );
    },
  );
}

/** The question is about a gateway's own Service, whose name is no host that it routes. */
export function surveysGateway({ origin, destination }: Call, pod: Pod): boolean {
  return (
    origin !== "named" &&
    isGateway(pod) &&
    "service" in destination &&
    serviceSelects(destination.service, pod.metadata.labels)
  );
}

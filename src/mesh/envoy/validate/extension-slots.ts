import { messageNames, messageType } from "../../../evidence/envoy/api.js";
import { type FieldPath, type JsonObject, typeUrlOf } from "../../../evidence/envoy/messages.js";
import { HTTP_OPTIONS } from "./clusters.js";
import { violationsOf } from "./constraints.js";
import { isDownstreamOnly, isRouteType, routeTypeBeside, takesNoRouteConfig } from "./extension-types.js";

// Which types of the API may stand in which Any.

interface Misfit {
  problem: string;
  help: string;
}

export interface Slot {
  isPerRoute?: boolean;
  misfit(type: string, content: JsonObject): Misfit | undefined;
}

const short = (type: string): string => type.replace(/^envoy\.extensions\./, "");
const isEmpty = (content: JsonObject): boolean => Object.keys(content).every((key) => key === "@type");

function ofKind(noun: string, packages: RegExp, further?: Slot["misfit"]): Slot {
  return {
    // A build's own extension may take one of protobuf's types as its config.
    misfit: (type, content) =>
      packages.test(type) || type.startsWith("google.")
        ? further?.(type, content)
        : {
            problem: `${short(type)} is not ${noun}`,
            help: `Move it to where its kind belongs, or write the type of ${noun}.`,
          },
  };
}

/** Envoy unpacks nothing from an empty Any, so it then checks an empty message of the type that it wants. */
function inPlaceOf(wanted: string, type: string, content: JsonObject, where: string): Misfit | undefined {
  const wantedType = messageType(wanted);
  if (wanted === type || (isEmpty(content) && wantedType && violationsOf({}, wantedType).length === 0))
    return undefined;
  return {
    problem: `${where} takes ${short(wanted)}, and not ${short(type)}`,
    help: `Write ${typeUrlOf(wanted)}, with its fields.`,
  };
}

const HTTP = /^envoy\.extensions\.(filters\.http|common\.matching)\./;

function httpFilter(isUpstream: boolean): Slot {
  return ofKind("an HTTP filter", HTTP, (type, content) => {
    if (isUpstream && isDownstreamOnly(type))
      return {
        problem: `${short(type)} cannot run upstream`,
        help: "Move it to the connection manager's http_filters.",
      };
    if (!isRouteType(type) || isEmpty(content)) return undefined;
    return {
      problem: `${short(type)} is a route's config, and no filter`,
      help: "Move it to typed_per_filter_config, and give the filter its own type.",
    };
  });
}

function perRoute(): Slot {
  const slot = ofKind(
    "an HTTP filter's config",
    /^envoy\.(config\.route\.v3\.FilterConfig$|extensions\.(filters\.http|common\.matching)\.)/,
    (type, content) => {
      if (takesNoRouteConfig(type))
        return {
          problem: `${short(type)} takes no config on a route`,
          help: "Remove it. To turn a filter off there, use FilterConfig with disabled: true.",
        };
      const wanted = HTTP.test(type) && !isRouteType(type) ? routeTypeBeside(type) : undefined;
      return wanted ? inPlaceOf(wanted, type, content, "a route") : undefined;
    },
  );
  return { ...slot, isPerRoute: true };
}

function transportSocket(isUpstream: boolean): Slot {
  const [own, other] = isUpstream ? ["Upstream", "Downstream"] : ["Downstream", "Upstream"];
  return ofKind(
    "a transport socket",
    /^envoy\.extensions\.transport_sockets\.(?!tls\.v3\.(?!\w+streamTlsContext))/,
    (type) =>
      type.includes(other)
        ? {
            problem: `${short(type)} cannot be the socket of a ${isUpstream ? "cluster" : "listener"}`,
            help: `Use the ${own} type.`,
          }
        : undefined,
  );
}

function protocolOptions(key: string): Slot {
  return {
    misfit(type, content) {
      if (key === HTTP_OPTIONS) return inPlaceOf(HTTP_OPTIONS, type, content, "this key");
      return type === HTTP_OPTIONS && key !== "envoy.upstreams.http.http_protocol_options"
        ? {
            problem: "HttpProtocolOptions are under a key that finds no extension",
            help: `Write the key ${HTTP_OPTIONS}.`,
          }
        : undefined;
    },
  };
}

/** `owners` are the types of the messages from the resource down to the Any at `path`. */
export function slotOf(owners: readonly string[], path: FieldPath): Slot | undefined {
  const owner = owners.at(-2) ?? "";
  const isInCluster = owners[0] === "envoy.config.cluster.v3.Cluster";
  if (path.at(-2) === "typed_per_filter_config" || owner === "envoy.config.route.v3.FilterConfig") return perRoute();
  if (path.at(-2) === "typed_extension_protocol_options") return protocolOptions(String(path.at(-1)));
  if (owner.endsWith(".HttpFilter")) return httpFilter(isInCluster || path.includes("upstream_http_filters"));
  switch (owner) {
    case "envoy.config.listener.v3.Filter":
      return ofKind("a network filter", /^envoy\.extensions\.(filters\.network|common\.matching)\./);
    case "envoy.config.listener.v3.ListenerFilter":
      return ofKind("a listener filter", /^envoy\.extensions\.filters\.(listener|udp)\./);
    case "envoy.config.core.v3.TransportSocket":
      return transportSocket(isInCluster);
    case "envoy.config.accesslog.v3.AccessLog":
      return ofKind("an access logger", /^envoy\.extensions\.access_loggers\./);
    case "envoy.config.trace.v3.Tracing.Http":
      return ofKind("a tracer", /^envoy\.(config\.trace|extensions\.tracers)\./);
    default:
      return undefined;
  }
}

const NAMED: Record<string, string> = {
  "envoy.router": "envoy.extensions.filters.http.router.v3.Router",
  "envoy.access_loggers.stdout": "envoy.extensions.access_loggers.stream.v3.StdoutAccessLog",
  "envoy.access_loggers.stderr": "envoy.extensions.access_loggers.stream.v3.StderrAccessLog",
};

/** The likely type of the extension with this usual name, such as envoy.filters.http.router. */
export function typeNamedBy(name: string, isUpstream: boolean): string | undefined {
  if (Object.hasOwn(NAMED, name)) return NAMED[name];
  if (/(^|\.)tls$/.test(name))
    return `envoy.extensions.transport_sockets.tls.v3.${isUpstream ? "Up" : "Down"}streamTlsContext`;
  const [, family = "", last = ""] = /^envoy\.(.*?)\.?(\w+)$/.exec(name) ?? [];
  const prefix = `envoy.extensions.${family}`;
  const inPackage = messageNames().filter(
    (type) => type.startsWith(prefix) && type.split(".").at(-3) === last && !isRouteType(type),
  );
  const isNamesake = (type: string): boolean => type.toLowerCase().endsWith(`.${last.replaceAll("_", "")}`);
  return inPackage.find(isNamesake) ?? (inPackage.length === 1 ? inPackage[0] : undefined);
}

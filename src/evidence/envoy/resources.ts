import type { Redactor } from "../redactor.js";
import {
  type Any,
  type Assignment,
  type Bootstrap,
  type Cluster,
  type ExtensionConfig,
  type FieldPath,
  type Listener,
  type RouteTable,
  type Secret,
  typeNameOf,
} from "./messages.js";
import { redact } from "./redact.js";

/** In the order of a push that makes before it breaks. */
export const XDS_TYPES = ["cds", "eds", "sds", "ecds", "lds", "rds"] as const;
export type XdsType = (typeof XDS_TYPES)[number];

export interface Bodies {
  lds: Listener;
  rds: RouteTable;
  cds: Cluster;
  eds: Assignment;
  sds: Secret;
  ecds: ExtensionConfig;
}

export const XDS = {
  lds: { message: "envoy.config.listener.v3.Listener", kind: "Listener", noun: "listener" },
  rds: { message: "envoy.config.route.v3.RouteConfiguration", kind: "RouteConfiguration", noun: "route table" },
  cds: { message: "envoy.config.cluster.v3.Cluster", kind: "Cluster", noun: "cluster" },
  eds: {
    message: "envoy.config.endpoint.v3.ClusterLoadAssignment",
    kind: "ClusterLoadAssignment",
    noun: "endpoint set",
  },
  sds: { message: "envoy.extensions.transport_sockets.tls.v3.Secret", kind: "Secret", noun: "secret" },
  ecds: { message: "envoy.config.core.v3.TypedExtensionConfig", kind: "TypedExtensionConfig", noun: "filter config" },
} as const;

/** Takes a type URL or a message's name. */
export function xdsTypeOf(url: string): XdsType | undefined {
  return XDS_TYPES.find((type) => XDS[type].message === typeNameOf(url));
}

interface ResourceOf<T extends XdsType> {
  type: T;
  name: string;
  /** Already redacted, and without "@type". */
  body: Bodies[T];
  version?: string;
  /** It stands in the bootstrap, where a fault stops Envoy from starting. */
  isStatic?: true;
  /** Where it stands in the JSON or YAML document that it was read from. */
  at?: FieldPath;
}

export type Resource<T extends XdsType = XdsType> = { [Each in T]: ResourceOf<Each> }[T];

/** Resources that belong together: what a server serves to one node, what one Envoy holds, or what some files say. */
export interface ResourceSet {
  resources: Resource[];
  /** The types of which it holds all that exist, so that a name it lacks is a dangling reference. */
  complete: XdsType[];
  /** Without its static resources, which are among `resources`. */
  bootstrap?: Bootstrap;
}

export function resourceOf<T extends XdsType>(type: T, message: Bodies[T] | Any, redactor: Redactor): Resource<T> {
  const { "@type": _, ...fields } = message as Any;
  const body = redact(XDS[type].message, fields, redactor);
  return { type, name: String((type === "eds" ? body.cluster_name : body.name) ?? ""), body } as Resource<T>;
}

/** A bootstrap's static resources, and the rest of it. */
export function splitBootstrap(whole: Bootstrap, redactor: Redactor): { resources: Resource[]; bootstrap: Bootstrap } {
  const { listeners = [], clusters = [], secrets = [], ...marks } = whole.static_resources ?? {};
  const statics = <T extends XdsType>(type: T, field: string, bodies: Bodies[T][]): Resource<T>[] =>
    bodies.map((body, index) => ({
      ...resourceOf(type, body, redactor),
      isStatic: true,
      at: ["static_resources", field, index],
    }));
  return {
    resources: [
      ...statics("lds", "listeners", listeners),
      ...statics("cds", "clusters", clusters),
      ...statics("sds", "secrets", secrets),
    ],
    bootstrap: redact("envoy.config.bootstrap.v3.Bootstrap", { ...whole, static_resources: marks }, redactor),
  };
}

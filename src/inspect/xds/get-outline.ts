import { type Any, type FieldPath, marksOf, typeNameOf } from "../../evidence/envoy/messages.js";
import { type Resource, XDS } from "../../evidence/envoy/resources.js";
import { byType, walk } from "../../evidence/envoy/walk.js";
import { sum } from "../../support/collections.js";
import { listOf, percent, plural } from "../../support/text.js";
import { actionLabel, chainLabel, matchLabel, sizeLabel } from "./get-labels.js";

export interface Branch {
  label: string;
  details: (string | false | undefined)[];
  isMissing?: boolean;
  children: Branch[];
}

export const branch = (label: string, ...details: Branch["details"]): Branch => ({ label, details, children: [] });

interface Spot {
  part?: Branch;
  share?: string;
  inside?: Map<string | number, Spot>;
}

/** The chains, virtual hosts and routes of one resource, by their paths. */
class Outline {
  readonly #top: Spot = {};

  constructor(
    readonly resource: Resource,
    private readonly head: Branch,
  ) {}

  /** The innermost part that holds `path`. */
  around(path: FieldPath): Branch {
    let [spot, part]: [Spot | undefined, Branch] = [this.#top, this.head];
    for (const key of path) {
      spot = spot?.inside?.get(key);
      part = spot?.part ?? part;
    }
    return part;
  }

  /** The share of a weighted cluster, by the path of its name. */
  shareAt(path: FieldPath): string | undefined {
    return path.reduce<Spot | undefined>((spot, key) => spot?.inside?.get(key), this.#top)?.share;
  }

  add(path: FieldPath, part: Branch): void {
    this.around(path).children.push(part);
    this.spotAt(path).part = part;
  }

  spotAt(path: FieldPath): Spot {
    return path.reduce((spot, key) => {
      spot.inside ??= new Map();
      const next = spot.inside.get(key) ?? {};
      spot.inside.set(key, next);
      return next;
    }, this.#top);
  }
}

let outline: Outline;

function split({ clusters = [] }: { clusters?: { weight?: number }[] }, path: FieldPath): void {
  const total = sum(clusters.map(({ weight = 0 }) => weight));
  for (const [index, { weight = 0 }] of clusters.entries())
    outline.spotAt([...path, "clusters", index, "name"]).share = percent(weight / (total || 1));
}

const visit = byType({
  "envoy.config.listener.v3.FilterChain": (chain, path) => {
    const { type, body } = outline.resource;
    const isOnly = type === "lds" && body.filter_chains?.length === 1 && !body.default_filter_chain;
    const label = path.at(-1) === "default_filter_chain" ? "default chain" : `chain ${chain.name ?? path.at(-1)}`;
    if (!isOnly || chain.filter_chain_match) outline.add(path, branch(label, chainLabel(chain)));
  },
  "envoy.config.route.v3.VirtualHost": ({ name = "", domains = [] }, path) =>
    outline.add(
      path,
      branch(
        `host ${name}`,
        domains.length > 1 && name.startsWith(`${domains[0]}`) ? plural(domains.length, "domain") : listOf(domains, 3),
      ),
    ),
  "envoy.config.route.v3.Route": (route, path) =>
    outline.add(path, branch(`route ${matchLabel(route)}`, route.name, actionLabel(route))),
  "envoy.config.route.v3.WeightedCluster": split,
  "envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy.WeightedCluster": split,
  "google.protobuf.Any": (any, path) => {
    const { "@size": size, "@undecodable": why } = marksOf(any);
    if (size === undefined) return;
    const type = typeNameOf((any as Any)["@type"] ?? "");
    outline.add(path, branch(`${why ? "undecodable" : "unknown type"} ${type}`, sizeLabel(size)));
  },
});

/** Hangs the resource's parts under `head`. */
export function outlineOf(resource: Resource, head: Branch): Pick<Outline, "around" | "shareAt"> {
  outline = new Outline(resource, head);
  walk(XDS[resource.type].message, resource.body, visit);
  return outline;
}

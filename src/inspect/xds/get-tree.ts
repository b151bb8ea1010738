import { type FieldPath, marksOf, typeNameOf } from "../../evidence/envoy/messages.js";
import { isOnSameStream, type Reference, referencesOf } from "../../evidence/envoy/references.js";
import { type Resource, XDS } from "../../evidence/envoy/resources.js";
import type { Served } from "../../evidence/envoy/subscription.js";
import { byType, walk } from "../../evidence/envoy/walk.js";
import { type Config, configOf } from "../../mesh/envoy/config.js";
import { sum } from "../../support/collections.js";
import { listOf, percent, plural } from "../../support/text.js";
import {
  actionLabel,
  addressLabel,
  chainLabel,
  clusterKind,
  type EndpointRow,
  endpointRows,
  extensionLabel,
  matchLabel,
  sizeLabel,
} from "./get-labels.js";

export interface Branch {
  label: string;
  details: (string | false | undefined)[];
  isMissing?: boolean;
  children: Branch[];
}

const MOST_ENDPOINTS = 5;
/** A chain of aggregate clusters can be as long as a server likes. */
const MOST_DEPTH = 12;

const branch = (label: string, ...details: Branch["details"]): Branch => ({ label, details, children: [] });
const keyOf = (path: FieldPath): string => path.join("\0");

function endpointBranches(rows: EndpointRow[]): Branch[] {
  const shown = rows
    .slice(0, rows.length > MOST_ENDPOINTS ? MOST_ENDPOINTS - 1 : undefined)
    .map(({ address, health, weight, locality, priority }) =>
      branch(
        address,
        health !== "UNKNOWN" && health,
        `weight ${weight}`,
        locality,
        priority > 0 && `priority ${priority}`,
      ),
    );
  if (rows.length === 0) return [branch("empty: it has no endpoints")];
  return rows.length > shown.length
    ? [...shown, branch(`and ${plural(rows.length - shown.length, "more endpoint")}`)]
    : shown;
}

function headOf(resource: Resource): Branch {
  const head = branch(`${XDS[resource.type].noun} ${resource.name}`);
  if (resource.type === "lds") head.details.push(addressLabel(resource.body.address));
  if (resource.type === "cds") head.details.push(clusterKind(resource.body));
  if (resource.type === "ecds") head.details.push(extensionLabel(resource.body.typed_config));
  if (resource.isStatic) head.details.push("in the bootstrap");
  return head;
}

/** The chains, virtual hosts and routes of one resource. Anything else in it belongs to the nearest of them. */
class Outline {
  readonly #parts = new Map<string, Branch>();
  readonly shares = new Map<string, string>();

  constructor(
    resource: Resource,
    private readonly head: Branch,
  ) {
    const add = (path: FieldPath, part: Branch): void => {
      this.around(path).children.push(part);
      this.#parts.set(keyOf(path), part);
    };
    const split = ({ clusters = [] }: { clusters?: { weight?: number }[] }, path: FieldPath): void => {
      const total = sum(clusters.map(({ weight = 0 }) => weight));
      for (const [index, { weight = 0 }] of clusters.entries())
        this.shares.set(keyOf([...path, "clusters", index, "name"]), percent(weight / (total || 1)));
    };
    const visit = byType({
      "envoy.config.listener.v3.FilterChain": (chain, path) => {
        const isDefault = path.at(-1) === "default_filter_chain";
        const isOnly =
          resource.type === "lds" && resource.body.filter_chains?.length === 1 && !resource.body.default_filter_chain;
        if (!isOnly || chain.filter_chain_match)
          add(path, branch(isDefault ? "default chain" : `chain ${chain.name ?? path.at(-1)}`, chainLabel(chain)));
      },
      "envoy.config.route.v3.VirtualHost": ({ name = "", domains = [] }, path) =>
        add(path, branch(`host ${name}`, listOf(domains, 3))),
      "envoy.config.route.v3.Route": (route, path) =>
        add(path, branch(`route ${matchLabel(route)}`, route.name, actionLabel(route))),
      "envoy.config.route.v3.WeightedCluster": split,
      "envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy.WeightedCluster": split,
      "google.protobuf.Any": (any, path) => {
        const { "@size": size, "@undecodable": why } = marksOf(any);
        const type = typeNameOf(String(Reflect.get(any, "@type")));
        if (size !== undefined) add(path, branch(`${why ? "undecodable" : "unknown type"} ${type}`, sizeLabel(size)));
      },
    });
    walk(XDS[resource.type].message, resource.body, visit);
  }

  around(path: FieldPath): Branch {
    for (let length = this.#parts.size > 0 ? path.length : 0; length > 0; length--) {
      const part = this.#parts.get(keyOf(path.slice(0, length)));
      if (part) return part;
    }
    return this.head;
  }
}

class Tree {
  readonly shown = new Set<Resource>();
  readonly #config: Config;
  readonly #missing: Map<string, string>;

  constructor(served: Served) {
    this.#config = configOf(served);
    this.#missing = new Map(served.missing.map(({ type, name, how }) => [`${type} ${name}`, how]));
  }

  grow(resource: Resource, depth = 0): Branch {
    const head = headOf(resource);
    if (this.shown.has(resource) || depth > MOST_DEPTH)
      return { ...head, details: [this.shown.has(resource) ? "as above" : "see below"] };
    this.shown.add(resource);
    if (resource.type === "eds") return { ...head, children: endpointBranches(endpointRows(resource.body)) };
    const outline = new Outline(resource, head);
    const seen = new Set<string>();
    // The cluster of a config source is the way to a control plane, and no part of a request's path.
    for (const reference of referencesOf(resource).filter(({ path }) => !path.includes("api_config_source"))) {
      const parent = outline.around(reference.path);
      const target = this.#config.find(reference.type, reference.name);
      const child = target ? this.grow(target, depth + 1) : this.#lacking(reference);
      const share = outline.shares.get(keyOf(reference.path));
      const use = reference.use === "mirror" ? "mirror to" : reference.use === "side-call" ? "side call to" : share;
      if (use) child.label = `${use} ${child.label}`;
      if (parent === head && seen.has(child.label) && !share) continue;
      seen.add(child.label);
      if (
        resource.type === "cds" &&
        target?.type === "eds" &&
        target.name === resource.name &&
        child.children.length > 0
      )
        parent.children = [...parent.children, ...child.children];
      else parent.children.push(child);
    }
    if (resource.type === "cds" && resource.body.load_assignment && resource.body.type !== "EDS")
      head.children = [...endpointBranches(endpointRows(resource.body.load_assignment)), ...head.children];
    return head;
  }

  #lacking(reference: Reference): Branch {
    const { type, name, source } = reference;
    const label = `${XDS[type].noun} ${name}`;
    const how = this.#missing.get(`${type} ${name}`);
    if (how) return { ...branch(label, how === "absent" ? "does not exist" : "never came"), isMissing: true };
    if (type === "cds" && this.#config.isComplete("cds")) return { ...branch(label, "not served"), isMissing: true };
    if (type === "cds" || isOnSameStream(reference)) return branch(label, "not checked");
    return branch(label, source ? "from another source, not checked" : "from the bootstrap, not checked");
  }
}

/** Each listener with all that it leads to, and then the clusters that none leads to. */
export function treeOf(served: Served): { listeners: Branch[]; others: Branch[] } {
  const tree = new Tree(served);
  const config = configOf(served);
  const listeners = config.all("lds").map((listener) => tree.grow(listener));
  return { listeners, others: config.all("cds").flatMap((each) => (tree.shown.has(each) ? [] : [tree.grow(each)])) };
}

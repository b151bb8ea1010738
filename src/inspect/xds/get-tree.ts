import type { Assignment } from "../../evidence/envoy/messages.js";
import { isOnSameStream, type Reference, referencesOf } from "../../evidence/envoy/references.js";
import { type Resource, XDS } from "../../evidence/envoy/resources.js";
import type { Served } from "../../evidence/envoy/subscription.js";
import { type Config, configOf } from "../../mesh/envoy/config.js";
import { sum } from "../../support/collections.js";
import { listOf, plural } from "../../support/text.js";
import { addressLabel, clusterKind, endpointRows, extensionLabel } from "./get-labels.js";
import { type Branch, branch, outlineOf } from "./get-outline.js";

const MOST_ENDPOINTS = 5;
/** A chain of aggregate clusters can be as long as a server likes. */
const MOST_DEPTH = 12;

function endpointBranches(assignment: Assignment): Branch[] {
  const count = sum((assignment.endpoints ?? []).map(({ lb_endpoints = [] }) => lb_endpoints.length));
  const rows = endpointRows(assignment, count > MOST_ENDPOINTS ? MOST_ENDPOINTS - 1 : count);
  const shown = rows.map(({ address, health, weight, locality, priority }) =>
    branch(
      address,
      health !== "UNKNOWN" && health,
      `weight ${weight}`,
      locality,
      priority > 0 && `priority ${priority}`,
    ),
  );
  if (count > rows.length) shown.push(branch(`and ${plural(count - rows.length, "more endpoint")}`));
  return count === 0 ? [branch("empty: it has no endpoints")] : shown;
}

function headOf(resource: Resource): Branch {
  const head = branch(`${XDS[resource.type].noun} ${resource.name}`);
  if (resource.type === "lds") head.details.push(addressLabel(resource.body.address));
  if (resource.type === "cds") head.details.push(clusterKind(resource.body));
  if (resource.type === "ecds") head.details.push(extensionLabel(resource.body.typed_config));
  if (resource.isStatic) head.details.push("in the bootstrap");
  return head;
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
    if (resource.type === "eds") return { ...head, children: endpointBranches(resource.body) };
    const outline = outlineOf(resource, head);
    // The cluster of a config source is the way to a control plane, and no part of a request's path.
    const references = referencesOf(resource).filter(({ path }) => !path.includes("api_config_source"));
    const unchecked = new Map<Branch, Set<string>>();
    for (const reference of references) {
      const { type, name, use, path } = reference;
      const parent = outline.around(path);
      const target = this.#config.find(type, name);
      if (type === "sds" && !target && !this.#missing.has(`sds ${name}`)) {
        unchecked.set(parent, (unchecked.get(parent) ?? new Set()).add(name));
        continue;
      }
      const child = target ? this.grow(target, depth + 1) : this.#lacking(reference);
      const lead = use === "mirror" ? "mirror to" : use === "side-call" ? "side call to" : outline.shareAt(path);
      if (lead) child.label = `${lead} ${child.label}`;
      const isOwnEndpoints = type === "eds" && name === resource.name && child.children.length > 0;
      parent.children.push(...(isOwnEndpoints ? child.children : [child]));
    }
    for (const [parent, names] of unchecked)
      parent.children.push(branch(`secret${names.size > 1 ? "s" : ""} ${listOf([...names])}`, "not checked"));
    if (resource.type === "cds" && resource.body.load_assignment && resource.body.type !== "EDS")
      head.children = [...endpointBranches(resource.body.load_assignment), ...head.children];
    return head;
  }

  #lacking(reference: Reference): Branch {
    const { type, name } = reference;
    const label = `${XDS[type].noun} ${name}`;
    const how = this.#missing.get(`${type} ${name}`);
    if (how) return { ...branch(label, how === "absent" ? "does not exist" : "never came"), isMissing: true };
    if (type === "cds" && this.#config.isComplete("cds")) return { ...branch(label, "not served"), isMissing: true };
    return branch(label, type !== "cds" && !isOnSameStream(reference) && "from another source", "not checked");
  }
}

/** Each listener with all that it leads to, and then the clusters that none leads to. */
export function treeOf(served: Served): { listeners: Branch[]; others: Branch[] } {
  const tree = new Tree(served);
  const config = configOf(served);
  const listeners = config.all("lds").map((listener) => tree.grow(listener));
  return { listeners, others: config.all("cds").flatMap((each) => (tree.shown.has(each) ? [] : [tree.grow(each)])) };
}

/** Why something is not here, which says nothing of whether it exists. */
export interface Unread {
  why: string;
  /** It was asked for and gave no usable answer, where otherwise it was left out by design. */
  failed?: true;
}

/** What a scope's control planes serve and its proxies hold, with all that differs between equal states taken out. */
export interface Content {
  /** By workload, Service or Envoy. */
  holders: Record<string, HolderContent>;
  /** The holders that exist and were not read. */
  unread?: Record<string, Unread>;
  /** The parts of the scope that could not be listed, so that holders or objects may be missing. */
  unlisted?: Record<string, Unread>;
}

export interface ResourceContent {
  hash: string;
  body?: object;
  /** The keys of the facts that it gives. */
  traffic?: string[];
  /** It stands in an Envoy's bootstrap. */
  isStatic?: true;
  /** It was worked out from the objects, since no control plane was asked. */
  isDeclared?: true;
  /** It has values that the hash leaves out. */
  hasHidden?: true;
}

export interface HolderContent {
  /** The server's own names for what it sent, by type. They are shown, and never compared. */
  versions: Record<string, string>;
  /** By "TYPE NAME". */
  resources: Record<string, ResourceContent>;
  /** What happens to traffic, by which traffic that is. */
  facts: Record<string, string>;
  /** By "TYPE NAME", by "TYPE" where any of that type may be missing, or "static" for the bootstrap's. */
  unread?: Record<string, Unread>;
}

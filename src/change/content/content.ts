/** What a scope's control planes serve and its proxies hold, with all that differs between equal states taken out. */
export interface Content {
  /** By workload, Service or Envoy. */
  holders: Record<string, HolderContent>;
}

export interface HolderContent {
  /** The server's own names for what it sent, by type. They are shown, and never compared. */
  versions: Record<string, string>;
  /** By "TYPE NAME". */
  resources: Record<string, { hash: string; body?: object }>;
  /** What happens to traffic, by which traffic that is. */
  facts: Record<string, string>;
}

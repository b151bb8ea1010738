import type { Query } from "../query.js";
import { configDump } from "./admin.js";
import type { Dump } from "./dump.js";
import type { ConfigSource, FieldPath, Node } from "./messages.js";
import { referencesOf } from "./references.js";
import type { Resource, XdsType } from "./resources.js";
import { type Served, served, type XdsRequest, type XdsServer } from "./subscription.js";

/** Where one Envoy that runs outside any mesh is read from. It is stored in a recording. */
export interface ProxySource {
  /** HOST:PORT of its admin, or the name of a file. */
  name: string;
  isFile: boolean;
  /** HOST:PORT of its xDS server, if that is asked too. */
  xds?: string;
}

/** With what only a live run has, and what is never stored. */
export interface PlainEnvoy extends ProxySource {
  /** The content of the file. */
  dump?: Dump;
  lineOf?(path: FieldPath): number | undefined;
  server?: XdsServer;
  /** What is sent in place of the Envoy's own node or, without an id, beside that node's id. */
  node?: Node;
}

export const adminOf = ({ name, isFile }: ProxySource): { address: string } | undefined =>
  isFile ? undefined : { address: name };

export function heldBy(proxy: PlainEnvoy): Query<Dump> {
  if (!proxy.isFile) return configDump({ address: proxy.name });
  const name = `envoy-config ${proxy.name}`;
  const request = { probe: "given", value: proxy.dump } as const;
  return { key: name, what: name, request, keep: (dump) => dump, decode: (kept) => kept as Dump };
}

export const isFileSource = (source: ConfigSource | undefined): boolean =>
  source?.path !== undefined || source?.path_config_source !== undefined;

const FOLLOWED: XdsType[] = ["rds", "eds", "ecds"];

/** What the bootstrap makes Envoy ask a server for. Secrets are left alone. */
function firstSubscriptions({ bootstrap, resources }: Dump): XdsRequest["start"] {
  const { cds_config, lds_config } = bootstrap?.dynamic_resources ?? {};
  const isServed = (source: ConfigSource | undefined): boolean => source !== undefined && !isFileSource(source);
  const named = resources.flatMap((resource: Resource) => (resource.isStatic ? referencesOf(resource) : []));
  return [
    ...(!bootstrap || isServed(cds_config) ? [{ type: "cds" as const }] : []),
    ...(!bootstrap || isServed(lds_config) ? [{ type: "lds" as const }] : []),
    ...FOLLOWED.flatMap((type) => {
      const names = named.flatMap((each) => (each.type === type && isServed(each.source) ? [each.name] : []));
      return names.length > 0 ? [{ type, names }] : [];
    }),
  ];
}

/** What its server serves to this Envoy. Undefined where no server was named, or it would ask for nothing. */
export function servedTo(proxy: PlainEnvoy, dump: Dump): Query<Served> | undefined {
  const start = firstSubscriptions(dump);
  if (proxy.xds === undefined || start.length === 0) return undefined;
  const { server = { peer: { address: proxy.xds }, protocol: "sotw", ads: true }, node = {} } = proxy;
  const { id, cluster, locality } = dump.bootstrap?.node ?? {};
  const isChosen = [node.id, node.cluster, node.metadata].some((field) => field !== undefined);
  return served(`${proxy.xds} for ${proxy.name}`, {
    server,
    node: { locality, ...node, id: node.id ?? id, cluster: node.cluster ?? cluster },
    copyNodeOf: isChosen ? undefined : adminOf(proxy),
    start,
    follow: FOLLOWED,
  });
}

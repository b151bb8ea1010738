import { type Dump, readDump } from "../../evidence/envoy/dump.js";
import { type Node, unpack } from "../../evidence/envoy/messages.js";
import { normalize } from "../../evidence/envoy/normalize.js";
import type { PlainEnvoy } from "../../evidence/envoy/proxy.js";
import { splitBootstrap } from "../../evidence/envoy/resources.js";
import type { Redactor } from "../../evidence/redactor.js";
import { isRecord } from "../../support/collections.js";
import { UsageError } from "../../support/errors.js";
import { type Document, readDocuments } from "./documents.js";
import type { XdsSource } from "./source.js";

const HOW_TO_SAVE = "Save one with: curl -s 'localhost:9901/config_dump?include_eds' > dump.json";
const BOOTSTRAP = "envoy.config.bootstrap.v3.Bootstrap";

type Fields = Record<string, unknown>;

/** The config that an Envoy has as it starts. */
function dumpOfBootstrap(fields: Fields, redactor: Redactor): Dump | undefined {
  const whole = normalize(BOOTSTRAP, fields);
  if (!whole.static_resources && !whole.dynamic_resources) return undefined;
  const { lds_config, cds_config } = whole.dynamic_resources ?? {};
  const complete = [...(lds_config ? [] : ["lds" as const]), ...(cds_config ? [] : ["cds" as const])];
  return { ...splitBootstrap(whole, redactor), complete, warming: [], rejections: [], draining: [], versions: {} };
}

/** Not redacted, since it is sent on. */
function nodeIn(fields: Fields): Node | undefined {
  if (!("configs" in fields)) return normalize(BOOTSTRAP, fields).node;
  const { configs = [] } = normalize("envoy.admin.v3.ConfigDump", fields);
  return configs.flatMap((section) => unpack(section, "envoy.admin.v3.BootstrapConfigDump")?.bootstrap?.node ?? [])[0];
}

function withServer(proxy: PlainEnvoy, source: XdsSource | undefined, own?: Node): PlainEnvoy {
  if (!source) return proxy;
  const { server, node } = source;
  const typed = Object.entries(node).filter(([, value]) => value !== undefined);
  const xds = "address" in server.peer ? server.peer.address : undefined;
  return { ...proxy, xds, server, node: { ...own, ...Object.fromEntries(typed) } };
}

export function proxyAt(address: string, source: XdsSource | undefined): PlainEnvoy {
  return withServer({ name: address, isFile: false }, source);
}

/** Reads a saved config_dump, or a bootstrap. */
export async function proxyInFile(
  path: string,
  source: XdsSource | undefined,
  redactor: Redactor,
): Promise<PlainEnvoy> {
  return proxyIn(await readDocuments(path), path, source, redactor);
}

export function proxyIn(
  [document, ...others]: readonly Document[],
  path: string,
  source: XdsSource | undefined,
  redactor: Redactor,
): PlainEnvoy {
  if (!document) throw new UsageError(`${path} is empty.`, HOW_TO_SAVE);
  const { file, value, lineOf } = document;
  if (others.length > 0)
    throw new UsageError(`${file} holds several documents.`, "Give each Envoy's dump its own file.");
  const fields = isRecord(value) ? value : {};
  const isDump = Array.isArray(fields.configs) && fields.configs.length > 0;
  const dump = isDump ? readDump(fields, redactor) : dumpOfBootstrap(fields, redactor);
  if (!dump) throw new UsageError(`${file} is neither an Envoy's config_dump nor a bootstrap.`, HOW_TO_SAVE);
  if (isDump && dump.complete.length === 0)
    throw new UsageError(`${file} is only a part of a config_dump, as ?resource= and ?mask= give.`, HOW_TO_SAVE);
  return withServer({ name: file, isFile: true, dump, lineOf }, source, source && nodeIn(fields));
}

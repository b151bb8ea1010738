import { existsSync } from "node:fs";
import type { LiveProxy } from "../change/diff/live-side.js";
import { recordingSide } from "../change/diff/recording-side.js";
import { fileSide, type Side } from "../change/diff/side.js";
import { versionSide } from "../change/diff/version-side.js";
import { STANDARD_INPUT } from "../evidence/manifest.js";
import { MOST_RECORDING_BYTES, parseRecording } from "../evidence/recording.js";
import { isRecord } from "../support/collections.js";
import { UsageError } from "../support/errors.js";
import type { Cluster } from "./cluster.js";
import { readText } from "./files.js";
import { findVersion, openStore } from "./history/store.js";
import type { Host } from "./host.js";
import { checkNamespace, kindOf, parseWorkload } from "./names.js";
import { parseDocuments } from "./xds/documents.js";
import { proxyIn } from "./xds/proxy.js";

export interface SideFlags {
  store?: string;
  meshNamespace?: string;
}

/** An admin port is often copied from a browser or from curl. */
const ADMIN = /^(?:http:\/\/)?((?:\[[\da-f:.]+\]|[\w.-]+):(\d{1,5}))(?:\/.*)?$/i;

async function sideInFile(path: string, cluster: Cluster): Promise<Side> {
  const [name, fd] = path === "-" ? [STANDARD_INPUT, 0] : [path];
  // Read once, since it may be a pipe.
  const text = await readText(name, MOST_RECORDING_BYTES, fd);
  if (/"format"\s*:\s*"meshdx-recording"/.test(text)) return recordingSide(name, parseRecording(text, name));
  const documents = parseDocuments(text, name);
  const value = documents[0]?.value;
  const isEnvoys =
    isRecord(value) && Object.keys(value).some((key) => /^(configs|(static|dynamic)_?resources)$/i.test(key));
  const dump = isEnvoys ? proxyIn(documents, name, undefined, cluster.redactor).dump : undefined;
  if (dump) return fileSide(name, dump);
  throw new UsageError(
    documents.length === 0 ? `${name} is empty.` : `${name} is neither a recording nor an Envoy's config_dump.`,
    "Use a file that --save wrote, or one from: curl -s 'localhost:9901/config_dump?include_eds'",
  );
}

/** A file that exists wins over every other reading. A live proxy is only named here, and read later. */
export async function openSide(
  name: string,
  flags: SideFlags,
  cluster: Cluster,
  host: Host,
): Promise<Side | LiveProxy> {
  if (name === "-" || existsSync(name)) return sideInFile(name, cluster);
  if (kindOf(name)) {
    const workload = parseWorkload(name, "");
    workload.namespace ||= checkNamespace(cluster.namespace);
    return { name, workload, meshNamespace: flags.meshNamespace && checkNamespace(flags.meshNamespace) };
  }
  const [, admin, port] = ADMIN.exec(name) ?? [];
  if (admin && Number(port) >= 1 && Number(port) <= 65_535) return { name, admin };
  if (!/^[\w~^-]+$/.test(name))
    throw new UsageError(
      `There is no file "${name}".`,
      "Check the path. A side may also be a version, a workload such as deploy/NAME, or an Envoy's admin as HOST:PORT.",
    );
  return versionSide(await findVersion(openStore(flags.store, cluster, host), name));
}

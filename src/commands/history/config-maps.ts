import { randomBytes } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { MOST_ENTRY_BYTES, OVER_LIMIT } from "../../change/history/entry.js";
import type { Observation } from "../../evidence/observation.js";
import { type ConfigMap, ConfigMaps } from "../../probes/config-maps.js";
import { CannotTellError, codeOf, UsageError } from "../../support/errors.js";
import type { Cluster } from "../cluster.js";
import { isAbandoned, type Shelf, type Shelved } from "./shelf.js";

// An entry is gzipped and cut to fit. Its head holds the first piece and names the parts. The head is written last and
// removed first, so an entry that has one is whole.

/** Its value is the entry's id. */
const LABEL = "meshdx-history";
const PART_LABEL = "meshdx-history-part";
const KEY = "entry.json.gz";
/** A ConfigMap holds at most 1 MiB. */
const PIECE_BYTES = 960 * 1024;
/** A store is written after a gate's own deadline has passed, so each call has its own. */
const DEADLINE_MS = 60_000;

const headName = (id: string): string => `${LABEL}-${id}`;
const idOf = ({ metadata }: ConfigMap): string => metadata.labels?.[LABEL] ?? "";
const isPart = ({ metadata }: ConfigMap): boolean => metadata.labels?.[PART_LABEL] !== undefined;

function mapsOf(id: string, text: string): { head: ConfigMap; parts: ConfigMap[] } {
  const bytes = gzipSync(text);
  const piece = (index: number, name: string, labels = {}): ConfigMap => ({
    metadata: { name, labels: { "app.kubernetes.io/managed-by": "meshdx", [LABEL]: id, ...labels } },
    binaryData: { [KEY]: bytes.subarray(index * PIECE_BYTES, (index + 1) * PIECE_BYTES).toString("base64") },
  });
  // Two writers may draw one id, and must not share parts.
  const writer = randomBytes(4).toString("hex");
  const parts = Array.from({ length: Math.ceil(bytes.length / PIECE_BYTES) - 1 }, (_, index) =>
    piece(index + 1, `${headName(id)}-${writer}-${index + 1}`, { [PART_LABEL]: String(index + 1) }),
  );
  const data = { parts: parts.map(({ metadata }) => metadata.name).join(" ") };
  return { head: { ...piece(0, headName(id)), data }, parts };
}

function textOf(head: ConfigMap, byName: ReadonlyMap<string, ConfigMap>): { text: string } | { why: string } {
  const names = [...new Set([head.metadata.name, ...(head.data?.parts?.match(/\S+/g) ?? [])])];
  const missing = names.find((name) => !byName.has(name));
  if (missing) return { why: `its part ${missing} is missing` };
  const pieces = names.map((name) => Buffer.from(byName.get(name)?.binaryData?.[KEY] ?? "", "base64"));
  try {
    return { text: gunzipSync(Buffer.concat(pieces), { maxOutputLength: MOST_ENTRY_BYTES }).toString() };
  } catch (error) {
    return { why: codeOf(error) === "ERR_BUFFER_TOO_LARGE" ? OVER_LIMIT : "it cannot be unpacked" };
  }
}

export function configMapShelf(namespace: string, cluster: Pick<Cluster, "connect">): Shelf {
  const nameOf = ({ metadata }: ConfigMap): string => `ConfigMap ${namespace}/${metadata.name}`;
  async function open(): Promise<ConfigMaps> {
    const deadline = AbortSignal.timeout(DEADLINE_MS);
    return new ConfigMaps(await cluster.connect(deadline), namespace, deadline);
  }
  function must<T>(verb: string, answer: Observation<T>): T {
    if (answer.ok) return answer.value;
    const message = `Cannot ${verb} the history in configmap:${namespace}: ${answer.detail}.`;
    if (answer.gap !== "denied") throw new CannotTellError(message, answer.help ?? "Check --store and --context.");
    throw new UsageError(
      message,
      "It takes the rights to list, create and delete ConfigMaps there, and room in any quota.",
    );
  }
  function* entriesIn(maps: readonly ConfigMap[]): Iterable<Shelved> {
    const byName = new Map(maps.map((map) => [map.metadata.name, map]));
    for (const head of maps.filter((map) => !isPart(map))) {
      const [id, name] = [idOf(head), nameOf(head)];
      yield { id, name, ...(head.metadata.name === headName(id) ? textOf(head, byName) : { why: "it was renamed" }) };
    }
  }
  return {
    isShared: true,
    async put(id, text) {
      const api = await open();
      const { head, parts } = mapsOf(id, text);
      const written: ConfigMap[] = [];
      for (const map of [...parts, head]) {
        const answer = await api.create(map);
        if (answer.ok && answer.value) {
          written.push(map);
          continue;
        }
        // A head whose answer was lost may have been stored, and then needs its parts.
        const isInDoubt = map === head && !answer.ok && answer.gap !== "denied";
        if (!isInDoubt) for (const { metadata } of written) await api.delete(metadata.name);
        return must("write", answer);
      }
      return true;
    },
    read: async () => entriesIn(must("read", await (await open()).list(LABEL))),
    async remove(id) {
      const api = await open();
      must("prune", await api.delete(headName(id)));
      for (const part of must("prune", await api.list(`${LABEL}=${id}`)).filter(isPart))
        must("prune", await api.delete(part.metadata.name));
    },
    async check() {
      must("write", await (await open()).create(mapsOf("check", "").head, true));
    },
    async tidy(isDryRun) {
      const api = await open();
      const maps = must("prune", await api.list(LABEL));
      const headed = new Set(maps.filter((map) => !isPart(map)).map(idOf));
      const orphans = maps.filter(
        (map) => !headed.has(idOf(map)) && isAbandoned(Date.parse(map.metadata.creationTimestamp ?? "")),
      );
      if (!isDryRun) for (const { metadata } of orphans) must("prune", await api.delete(metadata.name));
      return orphans.map(nameOf);
    },
  };
}

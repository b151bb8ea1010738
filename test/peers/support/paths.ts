import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const CACHE = join(ROOT, "node_modules/.cache/peers");

export const ENVOY_VERSION = "1.40.0";
export const ENVOY = process.env.MESHDX_ENVOY || join(CACHE, `envoy-${ENVOY_VERSION}`);

export const SERVER_SOURCE = join(ROOT, "test/peers/server");
export const SERVER = join(CACHE, `server-${digest(SERVER_SOURCE)}`);

function digest(folder: string): string {
  const hash = createHash("sha256");
  for (const file of readdirSync(folder).sort()) hash.update(readFileSync(join(folder, file)));
  return hash.digest("hex").slice(0, 12);
}

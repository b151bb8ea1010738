import { readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Kubeconfigs } from "./lab.js";

interface AuditEvent {
  verb: string;
  requestURI: string;
  objectRef?: { resource: string; subresource?: string };
}

/** Returns a reader of the requests made from now on. The lab audits the operator alone, refused requests included. */
export function watchAuditLog({ operator }: Kubeconfigs): () => AuditEvent[] {
  const file = join(dirname(operator), "logs/audit.log");
  const start = statSync(file, { throwIfNoEntry: false })?.size ?? 0;
  return () =>
    readFileSync(file)
      .subarray(start)
      .toString()
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
}

export function isHarmless({ verb, objectRef }: AuditEvent): boolean {
  // Over a WebSocket an exec is a `get`, so the verb alone does not tell.
  if (objectRef?.subresource) return ["portforward", "log"].includes(objectRef.subresource);
  return ["get", "list", "watch"].includes(verb) && objectRef?.resource !== "secrets";
}

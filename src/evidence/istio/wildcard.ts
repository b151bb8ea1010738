/** A value in an AuthorizationPolicy. Only a first or a last * is a wildcard, and alone it needs some text. */
export function wildcardMatches(written: string, actual: string): boolean {
  if (written === "*") return actual !== "";
  if (written.startsWith("*")) return actual.endsWith(written.slice(1));
  return written.endsWith("*") ? actual.startsWith(written.slice(0, -1)) : written === actual;
}

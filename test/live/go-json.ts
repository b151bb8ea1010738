// `linkerd diagnostics` prints Go's structs, and meshdx prints protobuf's JSON. This brings both to one form.

const METHODS = ["GET", "POST", "PUT", "DELETE", "PATCH", "OPTIONS", "CONNECT", "HEAD", "TRACE"];

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

function leaves(value: unknown, path: string): string[] {
  if (typeof value === "string" && /^-?[\d.]+s$/.test(value)) return [`${path}=${Number.parseFloat(value)}s`];
  if (typeof value === "number" && path.endsWith(".registered")) return [`${path}=${METHODS[value]}`];
  // meshdx gives digests in place of header values.
  if (/\.headers\.\d+\.(value|exact)$/.test(path) && !isObject(value)) return [path];
  if (!isObject(value)) return [`${path}=${typeof value === "number" && value % 1 ? value.toPrecision(6) : value}`];
  const keys = Object.keys(value);
  if (keys.length > 0 && keys.every((key) => key === "seconds" || key === "nanos"))
    return [`${path}=${Number(value.seconds ?? 0) + Number(value.nanos ?? 0) / 1e9}s`];
  if (keys.length === 0) return [`${path}={}`];
  return Object.entries(value).flatMap(([key, child]) => {
    // Go wraps a oneof's choice in a field of its own, and capitalises both.
    const isOneof = /^[A-Z]/.test(key) && isObject(child) && /^[A-Z]\w*$/.test(Object.keys(child).join());
    const isChoice = path.endsWith("|");
    if (isOneof && !isChoice) return leaves(child, `${path}|`);
    return child === null ? [] : leaves(child, `${path.replace(/\|$/, "")}.${key.replaceAll("_", "").toLowerCase()}`);
  });
}

/** Every field that is set, as a sorted list of "path=value". */
export function fieldsOf(message: unknown): string[] {
  return leaves(message, "").sort();
}

import { type FieldPath, formatPath } from "../../evidence/envoy/messages.js";

/** "RouteAction" for envoy.config.route.v3.RouteAction. */
export const shortType = (name: string): string => name.slice(name.lastIndexOf(".") + 1);

/** The last named field of a path, without positions, so that one cause reads the same wherever it is. */
export function fieldName(path: FieldPath): string {
  return formatPath(path.filter((step) => typeof step === "string").slice(-1));
}

/** Outside text in a message: in quotes, and short. */
export function quoted(text: string): string {
  return `"${text.length > 80 ? `${text.slice(0, 77)}...` : text}"`;
}

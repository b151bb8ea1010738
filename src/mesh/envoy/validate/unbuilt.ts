import type { MessageType } from "../../../evidence/envoy/api.js";
import type { FieldPath } from "../../../evidence/envoy/messages.js";

/** Whether this is an Any that Envoy carries and never builds, so that nothing inside it can be rejected. */
export function isNeverBuilt(type: MessageType, path: FieldPath): boolean {
  return type.name === "google.protobuf.Any" && path.at(-2) === "typed_filter_metadata";
}

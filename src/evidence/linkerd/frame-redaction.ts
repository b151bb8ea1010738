import { isMessage } from "@bufbuild/protobuf";
import {
  HeaderMatchSchema,
  PathModifierSchema,
  QueryParamMatchSchema,
} from "../../../schema/generated/http_route_pb.js";
import { Headers_HeaderSchema } from "../../../schema/generated/http_types_pb.js";
import type { Redactor } from "../redactor.js";
import { redactUrls } from "../url-redaction.js";

const text = (bytes: Uint8Array): string => Buffer.from(bytes).toString();

/** Digests, in place and at any depth, the header values that a policy adds and the credentials that it matches or redirects with. */
export function redactFrame(node: unknown, redactor: Redactor): void {
  if (isMessage(node, Headers_HeaderSchema)) {
    node.value = Buffer.from(redactor.digest(text(node.value)));
  } else if (isMessage(node, HeaderMatchSchema) && node.value.case !== undefined) {
    const written = node.value.case === "exact" ? text(node.value.value) : node.value.value;
    const { value, isRegex } = redactor.match(node.name, written, node.value.case === "regex");
    node.value = isRegex ? { case: "regex", value } : { case: "exact", value: Buffer.from(value) };
  } else if (isMessage(node, QueryParamMatchSchema) && node.value.case !== undefined) {
    const { value, isRegex } = redactor.match(node.name, node.value.value, node.value.case === "regex");
    node.value = { case: isRegex ? "regex" : "exact", value };
  } else if (isMessage(node, PathModifierSchema) && node.replace.case !== undefined) {
    node.replace.value = redactUrls(node.replace.value, redactor);
  } else if (typeof node === "object" && node !== null && !(node instanceof Uint8Array)) {
    for (const child of Object.values(node)) redactFrame(child, redactor);
  }
}

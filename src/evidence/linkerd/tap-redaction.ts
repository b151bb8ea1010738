import { fromBinary, toBinary } from "@bufbuild/protobuf";
import { EventSchema, type Fields } from "../../../schema/generated/tap_pb.js";
import type { Redactor } from "../redactor.js";
import { namesCredential, redactUrls } from "../url-redaction.js";

const AUTH_SCHEME = /^\s*(bearer|basic)\s+[^\s=]+=*\s*$/i;

/** URLs also travel in :path, referer, location and any number of x- headers, so every value is searched. */
function redactFields(fields: Fields | undefined, redactor: Redactor): void {
  for (const field of fields?.fields ?? []) {
    const { name, value } = field;
    const text = value.case === "binary" ? Buffer.from(value.value).toString("base64") : (value.value ?? "");
    const isOpaque = value.case === "binary" || name.endsWith("-bin");
    const isSecret = isOpaque || namesCredential(name) || AUTH_SCHEME.test(text);
    field.value = { case: "text", value: isSecret ? redactor.digest(text) : redactUrls(text, redactor) };
  }
}

/** The frame without credentials or fields that we do not know, in base64. Throws if it is no tap event. */
export function redactTapFrame(frame: Uint8Array, redactor: Redactor): string {
  const event = fromBinary(EventSchema, frame, { readUnknownFields: false });
  const step = event.step?.kind;
  if (step?.case === "request") {
    step.value.path = redactUrls(step.value.path, redactor);
    step.value.authority = redactUrls(step.value.authority, redactor);
  }
  if (step?.case) redactFields(step.case === "end" ? step.value.trailers : step.value.headers, redactor);
  return Buffer.from(toBinary(EventSchema, event)).toString("base64");
}

import { unescape as percentDecode } from "node:querystring";
import { fromBinary, toBinary } from "@bufbuild/protobuf";
import { EventSchema, type Fields } from "../../../schema/generated/tap_pb.js";
import { isCredentialName, type Redactor } from "../redactor.js";

const PARAMETER = /(?<=^|[?&;#,\s])([^=?&;#,\s]+)=([^&;#\s]*)/g;
const USERINFO = /(?:(?<=\/\/)[^/@\s]+|^[^/@\s:]*:[^/@\s]*)(?=@)/g;
const JWT = /(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]*/g;
const AUTH_SCHEME = /^\s*(bearer|basic)\s+[^\s=]+=*\s*$/i;
/** A URL in a parameter of a URL in a parameter is as deep as sign-in redirects go. */
const MOST_NESTING = 3;

function namesCredential(name: string): boolean {
  return isCredentialName(
    percentDecode(name)
      .replace(/([a-z])([A-Z])/g, "$1-$2")
      .replace(/[.[\]]/g, "-"),
  );
}

/** URLs also travel in :path, referer, location and any number of x- headers, so every value is searched. */
function redactText(text: string, redactor: Redactor, depth = 0): string {
  const hidesMore = (value: string): boolean => {
    const decoded = percentDecode(value);
    return depth >= MOST_NESTING || redactText(decoded, redactor, depth + 1) !== decoded;
  };
  return text
    .replace(PARAMETER, (whole, name: string, value: string) =>
      value !== "" && (namesCredential(name) || hidesMore(value)) ? `${name}=${redactor.digest(value)}` : whole,
    )
    .replace(USERINFO, (secret) => redactor.digest(secret))
    .replace(JWT, (secret) => redactor.digest(secret));
}

function redactFields(fields: Fields | undefined, redactor: Redactor): void {
  for (const field of fields?.fields ?? []) {
    const { name, value } = field;
    const text = value.case === "binary" ? Buffer.from(value.value).toString("base64") : (value.value ?? "");
    const isOpaque = value.case === "binary" || name.endsWith("-bin");
    const isSecret = isOpaque || namesCredential(name) || AUTH_SCHEME.test(text);
    field.value = { case: "text", value: isSecret ? redactor.digest(text) : redactText(text, redactor) };
  }
}

/** The frame without credentials or fields that we do not know, in base64. Throws if it is no tap event. */
export function redactTapFrame(frame: Uint8Array, redactor: Redactor): string {
  const event = fromBinary(EventSchema, frame, { readUnknownFields: false });
  const step = event.step?.kind;
  if (step?.case === "request") {
    step.value.path = redactText(step.value.path, redactor);
    step.value.authority = redactText(step.value.authority, redactor);
  }
  if (step?.case) redactFields(step.case === "end" ? step.value.trailers : step.value.headers, redactor);
  return Buffer.from(toBinary(EventSchema, event)).toString("base64");
}

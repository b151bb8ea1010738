import { isRecord } from "../../support/collections.js";
import { fieldAt, stepsOf } from "../../support/field-path.js";
import { fieldQuotedIn, hiderFor } from "./quotes.js";
import type { DryRunAnswer, Plain } from "./requests.js";

// What is stored of the answers to a dry run and to an AdmissionReview. The API server's words are taken apart before
// they are redacted, since redaction could break their form.

export interface Remark {
  /** Empty where the text does not tell. */
  field: string;
  text: string;
}

export type Refusal =
  | "forbidden"
  | "namespace"
  | "unknown-field"
  /** A built-in kind could not be decoded, so nothing else was looked at. */
  | "undecodable"
  | "invalid"
  | "webhook"
  | "policy"
  | "call-failed"
  | "no-dry-run"
  /** The server could not say. */
  | "failed"
  | "other";

export interface Ruling {
  /** Absent when the object is admitted. */
  refusal?: Refusal;
  /** The webhook or the policy. */
  by?: string;
  remarks: Remark[];
  warnings: Remark[];
}

export interface DryRun extends Ruling {
  verb: DryRunAnswer["verb"];
  /** The live object's, where there is one. */
  resourceVersion?: string;
  /** For a failed call, the host that was called. */
  host?: string;
}

/** The object as it was sent, and what a recording holds of it. */
export interface Sent {
  plain: Plain | undefined;
  kept: unknown;
}

const recordOf = (value: unknown): Plain => (isRecord(value) ? value : {});
const textOf = (value: unknown): string => (typeof value === "string" ? value : "");
/** The API server writes a map's key as labels[app], and the root as <nil>. */
const asField = (path: string): string =>
  /^(<nil>|patch)$/.test(path) ? "" : stepsOf(path).reduce<string>(fieldAt, "");

/** istiod gives all its errors at once, as a list with stars. */
function reasonsIn(message: string): string[] {
  const text = message.replace(/^configuration is invalid: /, "");
  const items = text.split(/\n\t\* /).slice(1);
  return items.length > 0 ? items : [text];
}

function invalidFields(causes: readonly Plain[]): Remark[] {
  return causes
    .map(({ field, message }) => ({
      field: asField(textOf(field)),
      // A value that is a whole structure says less than its field does.
      text: textOf(message).replace(/^Invalid value: (?:"(?:object|array)"|null|[\w.[\]*{}]*[{[].*[}\]]): /s, ""),
    }))
    .filter(({ text }) => !text.includes("some validation rules were not checked"));
}

function refusalIn({ code, body }: DryRunAnswer, plain: unknown): Omit<DryRun, "verb" | "warnings"> {
  const message = textOf(body.message);
  const details = recordOf(body.details);
  const quoting = (texts: string[]): Remark[] => texts.map((text) => ({ field: fieldQuotedIn(text, plain), text }));
  const whole = (refusal: Refusal, text = message): Pick<Ruling, "refusal" | "remarks"> => ({
    refusal,
    remarks: [{ field: "", text }],
  });
  if (code < 300) return { remarks: [] };

  const [, webhook, reason] = /^admission webhook "([^"]+)" denied the request:? ?(.*)$/s.exec(message) ?? [];
  if (webhook) return { refusal: "webhook", by: webhook, remarks: quoting(reasonsIn(reason || "it gives no reason")) };
  const [, policy, why = ""] = /ValidatingAdmissionPolicy '([^']+)'.*? denied request: (.*)$/s.exec(message) ?? [];
  if (policy) return { refusal: "policy", by: policy, remarks: quoting([why]) };
  const [, called, cause = ""] =
    /failed calling webhook "([^"]+)": (?:failed to call webhook: )?(.*)$/s.exec(message) ?? [];
  if (called) {
    const [post = "", host] = /Post "https:\/\/([^/"?]+)[^"]*": /.exec(cause) ?? [];
    return { ...whole("call-failed", cause.replace(post, "")), by: called, host };
  }
  const unsupported = /^admission webhook "([^"]+)" does not support dry run/.exec(message)?.[1];
  if (unsupported) return { ...whole("no-dry-run"), by: unsupported };
  if (code === 403 && /cannot (get|create|patch) resource /.test(message)) return whole("forbidden");
  if (code === 404 && details.kind === "namespaces") return whole("namespace");

  // For a patch, the message starts with the whole merged object.
  const strict = message.split("strict decoding error: ").slice(1).at(-1) ?? "";
  const unknown = [...strict.matchAll(/unknown field "((?:[^"\\]|\\.)*)"/g)];
  if (unknown.length > 0)
    return { refusal: "unknown-field", remarks: unknown.map(([text, path = ""]) => ({ field: asField(path), text })) };
  const undecodable = /(?:json: )?cannot unmarshal [^"]*$|(?<=cannot be handled as a \w+: ).*$/s.exec(message)?.[0];
  if (undecodable) return whole("undecodable", undecodable);
  const causes = Array.isArray(details.causes) ? invalidFields(details.causes.map(recordOf)) : [];
  if (code === 422 && causes.length > 0) return { refusal: "invalid", remarks: causes };
  const isOwnTrouble = code >= 500 || [404, 409].includes(code) || message.includes("cannot impersonate");
  return whole(isOwnTrouble ? "failed" : "other");
}

function hidden<R extends Ruling>(ruling: R, hide: (text: string) => string): R {
  const safe = (remarks: Remark[]): Remark[] => remarks.map(({ field, text }) => ({ field, text: hide(text) }));
  return { ...ruling, remarks: safe(ruling.remarks), warnings: safe(ruling.warnings) };
}

export function keepDryRun(answer: DryRunAnswer, { plain, kept }: Sent): DryRun {
  const { verb, live } = answer;
  const warnings = answer.warnings.map((text) => ({ field: fieldQuotedIn(text, plain), text }));
  const resourceVersion = live && textOf(recordOf(live.metadata).resourceVersion);
  return hidden({ verb, resourceVersion, warnings, ...refusalIn(answer, plain) }, hiderFor([plain, live], kept));
}

export function keepReview(body: unknown, uid: string, by: string, { plain, kept }: Sent): Ruling {
  const { allowed, status, warnings, uid: answered } = recordOf(recordOf(body).response);
  // A validator that could not read the review refuses it without its id, and has not looked at the object.
  if (typeof allowed !== "boolean" || answered !== uid) throw new Error("it is no answer to the review");
  const quoting = (texts: unknown[]): Remark[] =>
    texts.map(textOf).map((text) => ({ field: fieldQuotedIn(text, plain), text }));
  const reason = textOf(recordOf(status).message) || "it gives no reason";
  const ruling: Ruling = {
    ...(allowed ? { remarks: [] } : { refusal: "webhook", by, remarks: quoting(reasonsIn(reason)) }),
    warnings: quoting(Array.isArray(warnings) ? warnings : []),
  };
  return hidden(ruling, hiderFor([plain], kept));
}

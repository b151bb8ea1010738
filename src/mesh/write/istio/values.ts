import { isIP } from "../../../support/ip.js";
import { compileRe2 } from "../../../support/re2.js";
import { eitherOf, rightName } from "../corrections.js";
import type { Place } from "../place.js";
import { checkDistinct, checkGoDuration } from "../values.js";

// The forms that istiod's validator wants in several kinds.

const LABEL = /^(?=.{1,63}$)[a-z\d]([-a-z\d]*[a-z\d])?$/i;
const FIRST_LABEL = /^(?=.{1,63}$)(\*|(\*|\*-)?[a-z\d]([-a-z\d]*[a-z\d])?)$/i;
const PROTOCOLS = [
  "HTTP",
  "HTTPS",
  "HTTP2",
  "GRPC",
  "GRPC-WEB",
  "TCP",
  "TLS",
  "UDP",
  "MONGO",
  "REDIS",
  "MYSQL",
  "HTTP_PROXY",
];

export const isLabel = (text: string): boolean => LABEL.test(text);

export function isHost(text: string): boolean {
  const [first = "", ...rest] = text.split(".");
  if (rest.at(-1) === "") rest.pop();
  else if (/^\d+$/.test(rest.at(-1) ?? "")) return false;
  return text.length <= 255 && FIRST_LABEL.test(first) && rest.every(isLabel);
}

export function checkLabel(place: Place): void {
  if (place.text === undefined || isLabel(place.text)) return;
  const tidied = place.text.replace(/[._]/g, "-");
  place.mustBe("up to 63 letters, digits and hyphens", isLabel(tidied) ? tidied : undefined);
}

export function checkHost(place: Place, mayBeAddress = false): void {
  const { text } = place;
  if (text === undefined || isHost(text) || (mayBeAddress && isIP(text))) return;
  const bare = text.trim().replace(/^\w+:\/\/|(:\d+)?(\/.*)?$/g, "");
  // In a/b, the first part is more likely a namespace than a host with a path.
  const isMeant = isHost(bare) && !/^[^.:]*\//.test(text);
  place.mustBe("a DNS name with no scheme, port or path, and * only at its start", isMeant ? bare : undefined);
}

/** NAMESPACE/HOST, as a Gateway's servers and a Sidecar's listeners name hosts. */
export function checkScopedHost(place: Place, needsNamespace: boolean): void {
  const [, namespace, host = ""] = /^(?:([^/]*)\/)?(.*)$/s.exec(place.text ?? "*/*") ?? [];
  if (namespace === undefined && needsNamespace)
    place.mustBe("NAMESPACE/HOST, where . is this namespace and * is any", isHost(host) ? `*/${host}` : undefined);
  else if (namespace !== undefined && !/^[*.~]$/.test(namespace) && !isLabel(namespace.replace(/^~/, "")))
    place.mustBe("NAMESPACE/HOST, where . is this namespace and * is any");
  else if (!needsNamespace && host !== "*" && isHost(host) && !host.includes("."))
    place.mustBe("a full name, with a dot, or *");
  else if (!isHost(host) && !isIP(host))
    place.mustBe("a DNS name with no scheme, port or path, and * only at its start");
}

export function checkProtocol(place: Place): void {
  if (place.text && !PROTOCOLS.includes(place.text.toUpperCase()) && !/hbone/i.test(place.text))
    place.mustBe(eitherOf(PROTOCOLS), rightName(place.text, PROTOCOLS));
}

export function checkRe2(place: Place): void {
  if (!place.text) return;
  const compiled = compileRe2(place.text);
  // The reason ends with a part of the pattern.
  if (!compiled.valid)
    place.mustBe(`a regex in RE2's dialect: ${compiled.reason.replace(/: `.*/s, "")}`, globAsRegex(place.text));
}

const globAsRegex = (text: string): string | undefined =>
  /^[\w/*-]+$/.test(text) ? text.replace(/\*+/g, ".*") : undefined;

export function checkMilliseconds(place: Place): void {
  const ms = checkGoDuration(place);
  if (ms !== undefined && Math.abs(ms - Math.round(ms)) > 1e-5) place.mustBe("a whole number of milliseconds");
}

export function checkExportTo(root: Place): void {
  const entries = root.each("spec.exportTo.*");
  const namespace = root.at("metadata").at("namespace").text;
  const mayHide = root.at("kind").text === "ServiceEntry";
  checkDistinct(entries.map((each) => (each.text === "." ? (each.parent?.child(each.key, namespace) ?? each) : each)));
  for (const entry of entries) {
    const { text = "" } = entry;
    if (text === "*" || (text === "~" && mayHide)) {
      if (entries.length > 1) entry.refuse(`is "${text}", which cannot stand beside other entries`);
    } else if (text !== "." && !isLabel(text)) entry.mustBe("a namespace's name, . or *");
  }
}

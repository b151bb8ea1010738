import { type FieldPath, typeNameOf } from "../../../evidence/envoy/messages.js";
import { compileRe2 } from "../../../support/re2.js";
import { type Leaf, leavesOf } from "../patches/paths.js";

// What in a patch or a spec a rejection speaks of. Envoy quotes a value, names a field, or does neither.

export interface Mention {
  path: FieldPath;
  /** A value that is quoted weighs more than a field that is named. */
  weight: number;
}

const [NAMED, HINTED] = [1, 2];
export const QUOTED = 3;

/** Istio's minimumRingSize, and Envoy's minimum_ring_size and MinimumRingSize, are one word. */
const wordOf = (name: string | number): string => String(name).replaceAll("_", "").toLowerCase();

/** For words that do neither: the fields that they are about, and the values there that are at fault. */
const HINTS: [said: RegExp, field: RegExp, isFaulty?: (value: string) => boolean][] = [
  [/script load error/, /^(inlinecode|inlinestring)$/],
  [/cannot bind|duplicate address/, /^(bind|address)$/],
  [/partial wildcards/, /^(hosts|snihosts|servernames)$/, (host) => /^\*[^.]|.\*/.test(host)],
  [/headers may not be/, /^(key|remove|\w+headerstoremove)$/, (name) => /^(host|:.+)$/i.test(name)],
  [/headers may not be/, /^(host|:.+)$/],
  [/./, /^regex$/, (pattern) => !compileRe2(pattern).valid],
  [/RE2 program size/, /^regex$/],
  [/Incorrect configuration/, /./, (text) => text.replace(/%[A-Z][^%]*%|%%/g, "").includes("%")],
  [/weights? /, /^weight$/],
  [/same matching rules|overlapping matching rules/, /^(destinationport|servernames|snihosts)$/],
  [/jwks/i, /^jwks$/],
  [/filter expression/, /^expression$/],
  [/token bucket|local rate limit/, /^fillinterval$/],
];

function isQuoted(value: string, reason: string): boolean {
  const variables = [...value.matchAll(/%([A-Z][A-Z_\d]+)/g)].map(([, name]) => name ?? "");
  const forms = [value.startsWith("type.googleapis.com/") ? typeNameOf(value) : value, ...variables];
  return forms.some((form) => {
    const escaped = form.replace(/[^\w\s]/g, "\\$&");
    return form.length >= 3 && new RegExp(`(?<![\\w.|/-])${escaped}(?![\\w|/-]|\\.\\w)`, "i").test(reason);
  });
}

function mentionsOf({ path, value }: Leaf, reason: string, fields: Set<string>, breached?: string): Mention[] {
  const key = wordOf(path.findLast((step) => typeof step === "string") ?? "");
  const isHinted = HINTS.some(
    ([said, field, isFaulty]) => said.test(reason) && field.test(key) && (isFaulty?.(String(value)) ?? true),
  );
  const named = path.flatMap((step, index): Mention[] => {
    // The key of a map, such as a filter's name, is a value too.
    const isKey = String(step).includes(".") && isQuoted(String(step), reason);
    const weight = isKey || wordOf(step) === breached ? QUOTED : NAMED * Number(fields.has(wordOf(step)));
    return weight > 0 ? [{ path: path.slice(0, index + 1), weight }] : [];
  });
  const weight = HINTED * Number(isHinted) + QUOTED * Number(typeof value === "string" && isQuoted(value, reason));
  return [...(weight > 0 ? [{ path, weight }] : []), ...named.reverse()];
}

/** The field of `value` that the reason speaks of most plainly. */
export function mentionIn(reason: string, value: object): Mention | undefined {
  // A single word such as "route" is in too many messages to name a field.
  const fields = new Set(reason.match(/\b[a-z]+(_[a-z\d]+)+\b|(?<=ValidationError\.)\w+/g)?.map(wordOf));
  const breached = [...reason.matchAll(/ValidationError\.(\w+)/g)].at(-1)?.[1];
  return leavesOf(value)
    .flatMap((leaf) => mentionsOf(leaf, reason, fields, breached && wordOf(breached)))
    .toSorted((a, b) => b.weight - a.weight)[0];
}

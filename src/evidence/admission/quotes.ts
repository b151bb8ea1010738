import { isRecord, unique } from "../../support/collections.js";
import { fieldAt } from "../../support/field-path.js";
import { holdsJwt } from "../../support/jwt.js";
import { isCredentialName } from "../redactor.js";

// A server's message can quote any value of the object, or of the live one. This hides them, and finds their fields.

const HIDDEN = "[redacted]";
const MOST_TEXT = 1000;
/** The fields under which free-form text lies. */
const FREE_FORM =
  /header|param|patch|body|jwks|config$|env|^args$|^command$|annotations|^when$|tags?$|url$|data$|expression|accesslog/i;
const QUOTED = /"((?:[^"\\]|\\.)*)"|`([^`]*)`|'([^']*)'/g;
const WORD = /[\w+/.~-]{6,}/g;

interface Leaf {
  field: string;
  value: string;
  isFreeForm: boolean;
}

function leavesOf(value: unknown, field = "", isFreeForm = false): Leaf[] {
  if (typeof value === "string" || typeof value === "number") return [{ field, value: String(value), isFreeForm }];
  if (Array.isArray(value)) return value.flatMap((item, index) => leavesOf(item, fieldAt(field, index), isFreeForm));
  return Object.entries(isRecord(value) ? value : {}).flatMap(([key, part]) =>
    leavesOf(part, fieldAt(field, key), isFreeForm || (field !== "" && FREE_FORM.test(key)) || isCredentialName(key)),
  );
}

/** Go and JSON escape a quoted value, and a message that quotes a message does so twice. */
function spellingsOf(value: string): string[] {
  const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);
  return unique([escaped(escaped(value)), escaped(value), value]);
}

const quotesIn = (text: string): string[] => [...text.matchAll(QUOTED)].map(([, a, b, c]) => a ?? b ?? c ?? "");

/**
 * Returns what makes a message about `objects` safe to store. `kept` is what redaction leaves of the object, which the
 * recording holds anyway.
 */
export function hiderFor(objects: readonly unknown[], kept: unknown): (text: string) => string {
  const open = new Set(leavesOf(kept).map(({ value }) => value));
  const secrets = objects
    .flatMap((object) => leavesOf(object))
    .filter(({ value, isFreeForm }) => (isFreeForm || holdsJwt(value)) && !open.has(value))
    // The copy that kubectl keeps holds every value, and the object's own fields say which are secret.
    .filter(({ field }) => !/last-applied-configuration|^metadata\.managedFields/.test(field))
    .flatMap(({ value }) => spellingsOf(value))
    .sort((a, b) => b.length - a.length);
  const isPart = (text: string): boolean => !open.has(text) && secrets.some((secret) => secret.includes(text));
  // A plain word could as well be the server's own, so it is hidden only between quotes.
  const looksRandom = (word: string): boolean => word.length >= 16 || /\d/.test(word);
  return (text) => {
    const hidden = secrets
      .filter((secret) => secret.length >= 8 || (secret.length >= 4 && !/^[a-z]+$/.test(secret)))
      .reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text)
      .replace(QUOTED, (whole) => (whole.length > 3 && isPart(whole.slice(1, -1)) ? `"${HIDDEN}"` : whole))
      .replace(WORD, (word) => (looksRandom(word) && isPart(word.replace(/\.+$/, "")) ? HIDDEN : word))
      .split(/(?<=\s)|(?=\s)/)
      .map((word) => (secrets.includes(word.replace(/[.,:;]$/, "")) && word.length > 3 ? HIDDEN : word))
      .join("")
      .replace(/\s+/g, " ")
      .trim();
    return hidden.length > MOST_TEXT ? `${hidden.slice(0, MOST_TEXT)}…` : hidden;
  };
}

/** The one field that a message names, or whose value it quotes. Empty where none does, or several do. */
export function fieldQuotedIn(text: string, object: unknown): string {
  const leaves = leavesOf(object).filter(({ field }) => !/^(apiVersion|kind|metadata\.name(space)?)$/.test(field));
  const named = /\b(?:spec|metadata)(?:\.\w+|\[\d+\])+/.exec(text)?.[0];
  if (named && leaves.some(({ field }) => field.startsWith(named))) return named;
  const quotes = [...quotesIn(text), ...quotesIn(text.replaceAll('\\"', ""))].filter((quote) => quote.length >= 2);
  const words = text.split(/[\s,;()]+|: /).filter((word) => /[^a-z]/i.test(word));
  const tests: ((value: string) => boolean)[] = [
    (value) => spellingsOf(value).some((spelling) => quotes.includes(spelling)),
    (value) => words.includes(value),
    (value) => quotes.some((quote) => quote.length >= 3 && value.includes(quote)),
  ];
  const [first, another] =
    tests.map((test) => leaves.filter(({ value }) => test(value))).find(({ length }) => length) ?? [];
  return first && !another ? first.field : "";
}

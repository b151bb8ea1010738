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
const ESCAPE_OR_WORD = /\\(?:u[\da-f]{4}|[nrt])|[\p{L}\p{N}]+/gu;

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

const wordsIn = (text: string): string[] => text.match(/[\p{L}\p{N}]+/gu) ?? [];
const quotesIn = (text: string): string[] => [...text.matchAll(QUOTED)].map(([, a, b, c]) => a ?? b ?? c ?? "");

/**
 * Returns what makes a message about `objects` safe to store. `kept` is what redaction leaves of the object, which the
 * recording holds anyway.
 */
export function hiderFor(objects: readonly unknown[], kept: unknown): (text: string) => string {
  const open = new Set(leavesOf(kept).map(({ value }) => value));
  const leaves = objects.flatMap((object) => leavesOf(object));
  const secrets = leaves
    .filter(({ value, isFreeForm }) => (isFreeForm || holdsJwt(value)) && !open.has(value))
    // The copy that kubectl keeps holds every value, and the object's own fields say which are secret.
    .filter(({ field }) => !/last-applied-configuration|^metadata\.managedFields/.test(field))
    .map(({ value }) => value);
  const openWords = new Set([...open, ...leaves.map(({ field }) => field)].flatMap(wordsIn));
  const secretWords = new Set(secrets.flatMap(wordsIn));
  const allSecrets = secrets.join("\n");
  const isSecret = (word: string, isProse: boolean): boolean => {
    if (openWords.has(word)) return false;
    if (secrets.includes(word)) return word.length >= 4 || !isProse;
    // A script is full of words that could as well be the server's own.
    if (isProse && /^[A-Z]?[a-z]{1,15}$/.test(word)) return false;
    return word.length >= (isProse ? 6 : 4) ? allSecrets.includes(word) : word.length >= 3 && secretWords.has(word);
  };
  const wholes = secrets
    .filter((secret) => secret.length >= 4 && wordsIn(secret)[0] !== secret)
    .flatMap(spellingsOf)
    .sort((a, b) => b.length - a.length);
  return (text) => {
    const start = wholes.reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text).slice(0, 2 * MOST_TEXT);
    const hidden = start
      .replace(ESCAPE_OR_WORD, (word, at: number) => {
        const isProse = /^\s?$/.test(start.charAt(at - 1)) && /^[\s,.:;]?$/.test(start.charAt(at + word.length));
        return !word.startsWith("\\") && word !== "redacted" && isSecret(word, isProse) ? HIDDEN : word;
      })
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

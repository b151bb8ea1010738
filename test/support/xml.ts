const TEXT = String.raw`(?:[^<>&"]|&(?:#\d+|lt|gt|amp|quot|apos);)`;
const TOKEN = new RegExp(`<(\\w[\\w-]*)((?: \\w+="${TEXT}*")*)>|</([\\w-]+)>|(${TEXT}+)`, "gy");

export interface XmlElement {
  name: string;
  attributes: Record<string, string>;
  text: string;
}

const decode = (text: string) => text.replace(/&#(\d+);/g, (_, code) => String.fromCodePoint(Number(code)));

/** The elements in document order. It takes a strict subset of XML 1.0, and throws on anything else. */
export function parseXml(document: string): XmlElement[] {
  if (/[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u.test(decode(document)))
    throw new Error("a character that XML forbids");
  const body = document.replace(/^<\?xml version="1.0" encoding="UTF-8"\?>/, "").trim();
  const elements: XmlElement[] = [];
  const open: XmlElement[] = [];
  let read = 0;
  for (const [token, name, attributes = "", closed, text = ""] of body.matchAll(TOKEN)) {
    const parent = open.at(-1);
    if (!parent && (!name || read > 0)) throw new Error(`content outside the root at ${read}`);
    if (closed && open.pop()?.name !== closed) throw new Error(`</${closed}> closes another element`);
    if (parent) parent.text += decode(text);
    if (name) {
      const pairs = [...attributes.matchAll(/(\w+)="([^"]*)"/g)].map(([, key, value = ""]) => [key, decode(value)]);
      const element = { name, attributes: Object.fromEntries(pairs), text: "" };
      elements.push(element);
      open.push(element);
    }
    read += token.length;
  }
  if (read < body.length || open.length > 0 || read === 0) throw new Error(`not well-formed at ${read}`);
  return elements;
}

import { gistOf } from "../../../evidence/istio/logs.js";
import { unique } from "../../../support/collections.js";

/** One of the faults that a rejection's text lists. */
export interface Complaint {
  /** The resources that it is about. Empty where the text names none. */
  names: string[];
  /** Without the names, and without the resource that a breach of a constraint prints. */
  reason: string;
}

const PARTIAL = /^Error adding\/updating (listener|cluster)\(s\) /;
/** A reason may hold a comma or a line's end too, so only Istio's own forms of name start another. */
const NEXT = /\n(?=(?:virtual(?:In|Out)bound|\S+_\d+): )|, (?=(?:(?:in|out)bound\|\S+|\w+Cluster\w*): )/;

/** Envoy applied the other resources of the response. */
export const isPartial = (text: string): boolean => PARTIAL.test(text);

export const isCut = (text: string): boolean => text.endsWith("...(truncated)");

export function complaintsIn(text: string): Complaint[] {
  if (!isPartial(text)) {
    const name = /^(?:cluster_)?name: "(.*)"$/m.exec(text)?.[1] ?? / in route (\S+)$/.exec(text)?.[1];
    return [{ names: name ? [name] : [], reason: gistOf(text) }];
  }
  const parts = text
    .replace(PARTIAL, "")
    .split(NEXT)
    .map((part) => {
      const [, name = "", reason = part] = /^(\S*): (.*)/s.exec(part) ?? [];
      return { name, reason: gistOf(reason) };
    });
  // One fault in many resources is one complaint, though its words may repeat each one's name.
  const kindOf = ({ name, reason }: (typeof parts)[number]): string => reason.replaceAll(name, "");
  return unique(parts.map(kindOf)).map((kind) => {
    const alike = parts.filter((part) => kindOf(part) === kind);
    return { names: alike.flatMap(({ name }) => name || []), reason: alike[0]?.reason ?? "" };
  });
}

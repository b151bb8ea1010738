import type { EndpointRow, EndpointsSection } from "../../inspect/endpoints.js";
import { listOf } from "../../support/text.js";
import { paintFor, type Terminal } from "../style.js";
import { answerLines, heading, indented, shortReplica, table } from "./parts.js";

/** "web.shop" for the identity of ServiceAccount web in namespace shop. */
const identityLabel = (identity: string): string => identity.replace(/\.serviceaccount\.identity\..*/, "");

function sliceLabel({ slice, leftOut }: EndpointRow): string {
  return leftOut ? `left out: ${leftOut}` : slice === "absent" ? "in no slice" : (slice ?? "");
}

export function endpointsLines(
  { authority, askedAs, answers, endpoints }: EndpointsSection,
  terminal: Terminal,
): string[] {
  const paint = paintFor(terminal);
  const heard = answers.flatMap(({ state, replicas }) => (state === "unknown" ? [] : replicas));
  const rows = endpoints.map((row) => {
    const { address, pod = "", weight, identity, protocolHint = "", zone = "", servedBy, slice } = row;
    const isPartial = servedBy.length > 0 && servedBy.length < heard.length;
    const isOdd = isPartial || (heard.length > 0 && slice !== undefined && (slice === "ready") !== servedBy.length > 0);
    const served = isPartial ? `only ${listOf(servedBy.map(shortReplica))}` : servedBy.length > 0 ? "yes" : "no";
    return [
      isOdd ? paint.red("≠") : "",
      address,
      pod,
      weight === undefined ? "" : String(weight),
      identity ? identityLabel(identity) : weight === undefined ? "" : "none",
      protocolHint,
      zone,
      heard.length > 0 ? served : "?",
      sliceLabel(row),
    ];
  });
  return [
    heading(`Get ${authority}`, askedAs, terminal),
    ...indented([
      // The table marks the differences itself, but for those in an address's details.
      ...answers.flatMap((answer) =>
        answerLines(rows.some(([mark]) => mark) ? { ...answer, differences: [] } : answer, terminal),
      ),
      ...table(["", "ADDRESS", "POD", "WEIGHT", "IDENTITY", "HINT", "ZONE", "SERVED", "ENDPOINTSLICE"], rows, terminal),
    ]),
  ];
}

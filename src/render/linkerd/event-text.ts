import { describeEndpoint } from "../../inspect/topics.js";
import type { StreamNews, WatchEvent } from "../../inspect/watch/happenings.js";
import { describeEnd } from "../../mesh/linkerd/served.js";
import { plural } from "../../support/text.js";
import { paintFor, sanitized, type Terminal } from "../style.js";
import { closingBlocks, joinBlocks, problemBlocks, shortReplica, verdictText } from "./parts.js";

/** A headline, then its details. */
function newsLines(news: StreamNews, terminal: Terminal): string[] {
  const paint = paintFor(terminal);
  const changes = (added: string[], removed: string[]): string[] => [
    ...removed.map((fact) => paint.red(`- ${fact}`)),
    ...added.map((fact) => paint.green(`+ ${fact}`)),
  ];
  switch (news.type) {
    case "endpoints": {
      const why =
        news.noEndpoints && ` (no_endpoints: the Service ${news.noEndpoints.exists ? "exists" : "does not exist"})`;
      return [
        `${news.first ? "open, " : ""}${plural(news.count, "endpoint")}${why ?? ""}`,
        ...changes(news.added.map(describeEndpoint), news.removed.map(describeEndpoint)),
      ];
    }
    case "config": {
      const lines = changes(news.added, news.removed);
      return [news.first ? "open" : lines.length > 0 ? "changed" : "sent again", ...lines];
    }
    case "silent":
      return [
        news.empty
          ? "open, 0 endpoints: nothing is sent, and the EndpointSlices agree"
          : paint.yellow("open, and silent"),
      ];
    case "end":
      return [paint.red(`ended with ${describeEnd(news)}: ${news.meaning}`)];
    case "cut":
      return [paint.yellow(`lost: ${news.why}`)];
  }
}

function eventLines(event: WatchEvent, terminal: Terminal): string[] {
  switch (event.type) {
    case "status":
    case "summary": {
      const { problems, unknowns, notes } = event;
      return [
        verdictText(event, terminal),
        ...problems.map(({ message }) => message),
        ...unknowns.map(({ why }) => why),
        ...notes,
      ];
    }
    case "replica":
      return [`${event.change === "joined" ? "following" : "no longer ready:"} ${event.replica}`];
    case "truncated":
      return [
        `the recording was full, so ${plural(event.count, "earlier event")} went; this is the state that they left`,
      ];
    default: {
      const [headline, ...details] = newsLines(event, terminal);
      return [`${shortReplica(event.replica)}  ${event.api} ${event.subject}  ${headline}`, ...details];
    }
  }
}

export function eventText(unsafe: WatchEvent, terminal: Terminal): string {
  const event = sanitized(unsafe);
  if (event.type === "summary")
    return `\n${joinBlocks([...problemBlocks(event, terminal), ...closingBlocks(event, terminal)])}`;
  const time = event.time.slice(11);
  const [headline, ...details] = eventLines(event, terminal);
  const lines = [
    `${paintFor(terminal).dim(time)}  ${headline}`,
    ...details.map((line) => `${" ".repeat(time.length + 4)}${line}`),
  ];
  return `${lines.join("\n")}\n`;
}

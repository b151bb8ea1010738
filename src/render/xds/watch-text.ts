import type { ChalkInstance } from "chalk";
import type { Json } from "../../evidence/envoy/messages.js";
import { XDS } from "../../evidence/envoy/resources.js";
import { sizeLabel } from "../../inspect/xds/get-labels.js";
import type { FieldChange } from "../../inspect/xds/watch-diff.js";
import type { ResourceChange, WatchEvent } from "../../inspect/xds/watch-timeline.js";
import { formatDuration } from "../../support/duration.js";
import { plural } from "../../support/text.js";
import { findingLines, reportText, unknownBlocks } from "../report-text.js";
import { paintFor, sanitized, type Terminal } from "../style.js";

const MOST_RESOURCES = 20;
const MOST_FIELDS = 20;
const MOST_VALUE_LENGTH = 160;

function shown(value: Json | undefined): string {
  const text = JSON.stringify(value);
  return text.length > MOST_VALUE_LENGTH ? `${text.slice(0, MOST_VALUE_LENGTH)}…` : text;
}

function cutTo<T>(most: number, items: readonly T[], noun: string, linesOf: (item: T) => string[]): string[] {
  const rest = items.length > most ? [`and ${plural(items.length - most, `more ${noun}`)}; -o json has all`] : [];
  return [...items.slice(0, most).flatMap(linesOf), ...rest];
}

function changeLines(changes: readonly ResourceChange[], paint: ChalkInstance): string[] {
  const fieldLine = ({ field, before, after }: FieldChange): string[] => {
    if (before === undefined) return [paint.green(`+ ${field}: ${shown(after)}`)];
    return [
      after === undefined
        ? paint.red(`- ${field}: ${shown(before)}`)
        : `~ ${field}: ${shown(before)} → ${shown(after)}`,
    ];
  };
  return cutTo(MOST_RESOURCES, changes, "resource", ({ type, name, change, fields = [] }) => {
    const label = `${XDS[type].noun} ${name}`;
    if (change !== "changed") return [change === "added" ? paint.green(`+ ${label}`) : paint.red(`- ${label}`)];
    return [`~ ${label}`, ...cutTo(MOST_FIELDS, fields, "field", fieldLine).map((line) => `    ${line}`)];
  });
}

function eventLines(news: Exclude<WatchEvent, { event: "summary" }>, terminal: Terminal): string[] {
  const paint = paintFor(terminal);
  switch (news.event) {
    case "connected":
      return [`subscribed to ${news.to}`];
    case "lost":
      return [paint.yellow(`lost: ${news.why}; trying again`)];
    case "push": {
      const { type, version, resources, bytes, changes } = news;
      const size = `${plural(resources, "resource")}, ${sizeLabel(bytes)}${changes.length > 0 ? "" : ", no change"}`;
      return [`${type.toUpperCase()}  ${version && `version ${version}  `}${size}`, ...changeLines(changes, paint)];
    }
    case "expired":
      return [paint.yellow("a time to live ran out"), ...changeLines(news.changes, paint)];
    case "cluster-lacking": {
      const referrer = `${XDS[news.referrer.type].noun} ${news.referrer.name}`;
      const what =
        news.cause === "early-route"
          ? `${referrer} now sends to cluster ${news.cluster}, which has not come`
          : `cluster ${news.cluster} went while ${referrer} still sends to it`;
      return [paint.red(`push order: ${what}, so those calls fail (NC)`)];
    }
    case "cluster-restored": {
      const until = news.by === "cluster-came" ? "it came" : "nothing sent to it";
      return [
        paint.yellow(
          `push order: calls to cluster ${news.cluster} failed for ${formatDuration(news.lackedMs)}, until ${until}`,
        ),
      ];
    }
    case "finding":
      return findingLines(news.finding, terminal);
    case "cleared":
      return [paint.green(`cleared[${news.finding.rule}]`), `  ${news.finding.message}`];
    case "unknown":
      return unknownBlocks([news.unknown], terminal).flat();
  }
}

export function watchText(event: WatchEvent, terminal: Terminal): string {
  if (event.event === "summary") return `\n${reportText(event, terminal)}`;
  const time = event.time.slice(11);
  const [headline, ...details] = eventLines(sanitized(event), terminal);
  const indented = details.map((line) => `${" ".repeat(time.length + 2)}${line}\n`);
  return `${paintFor(terminal).dim(time)}  ${headline}\n${indented.join("")}`;
}

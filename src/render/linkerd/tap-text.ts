import type { LinePeer, RequestLine, TapLine } from "../../inspect/tap-lines.js";
import type { FailureGroup, TapSummary } from "../../inspect/tap-summary.js";
import { groupBy } from "../../support/collections.js";
import { formatDuration } from "../../support/duration.js";
import { listOf, plural } from "../../support/text.js";
import { COLORS, unknownBlocks } from "../report-text.js";
import { paintFor, sanitized, type Terminal, wrap } from "../style.js";

const ARROWS = { inbound: "in ", outbound: "out" };
const millis = (ms: number): string => formatDuration(ms < 100 ? Number(ms.toFixed(1)) : Math.round(ms));
const peerText = ({ pod, address }: LinePeer): string => pod ?? address.slice(0, address.lastIndexOf(":"));

function timing({ latencyMs, durationMs, openForMs }: RequestLine): { latency: string; more?: string } {
  if (latencyMs === undefined) {
    const waited = durationMs ?? openForMs ?? 0;
    return { latency: `${durationMs === undefined ? ">" : ""}${millis(waited)}` };
  }
  if (openForMs !== undefined) return { latency: millis(latencyMs), more: `open>${millis(openForMs)}` };
  const isStream = durationMs !== undefined && durationMs - latencyMs >= 100;
  return { latency: millis(latencyMs), more: isStream ? `lasted=${millis(durationMs)}` : undefined };
}

function requestText(line: RequestLine, showHeaders: boolean, terminal: Terminal): string[] {
  const { direction, source, destination, method = "?", authority = "", path = "", route, proxyError } = line;
  const paint = paintFor(terminal);
  const { latency, more } = timing(line);
  const peerId = (direction === "inbound" ? source : destination).identity;
  const details = [
    route && `route=${route}`,
    `${direction === "inbound" ? "client" : "server"}=${peerId?.replace(/\.serviceaccount\.identity\..*/, "") ?? "(no mTLS)"}`,
    more,
    proxyError && `proxy-error=${JSON.stringify(proxyError)}`,
  ];
  const words = [
    paint.dim(line.time.slice(11, 23)),
    ARROWS[direction],
    paint[line.failed ? "red" : line.status === "pending" ? "dim" : "green"](line.status.padEnd(3)),
    latency.padStart(7),
    paint.bold(`${method} ${authority}${path}`),
    `${peerText(source)} → ${peerText(destination)}${destination.address.slice(destination.address.lastIndexOf(":"))}`,
    paint.dim(details.filter(Boolean).join(" ")),
  ];
  const marks = [
    [">", line.headers.request],
    ["<", line.headers.response],
    ["<<", line.headers.trailers],
  ] as const;
  const headers = marks.flatMap(([mark, pairs]) => pairs.map(([name, value]) => `    ${mark} ${name}: ${value}`));
  return [words.join("  "), ...(showHeaders ? headers : [])];
}

export function tapLineText(unsafe: TapLine, showHeaders: boolean, terminal: Terminal): string {
  const line = sanitized(unsafe);
  if (line.type === "request") return `${requestText(line, showHeaders, terminal).join("\n")}\n`;
  const paint = paintFor(terminal);
  return `${paint.dim(line.time.slice(11, 23))}  ${paint.yellow(line.why)}\n`;
}

const HEADINGS = { application: "application (no fault of the mesh)", undetermined: "undetermined" };
const headingOf = ({ answeredBy, axis }: FailureGroup): string =>
  answeredBy === "proxy" ? `${axis}` : HEADINGS[answeredBy];

export function tapSummaryText(unsafe: TapSummary, terminal: Terminal): string {
  const summary = sanitized(unsafe);
  const { requests, succeeded, failed, shown, probes, verdict } = summary;
  const paint = paintFor(terminal);
  const open = requests - succeeded - failed;
  const counts = [`${succeeded} succeeded`, `${failed} failed`, ...(open > 0 ? [`${open} still under way`] : [])];
  const asides = [
    summary.stoppedBy,
    ...(shown < requests ? [`${shown} shown`] : []),
    ...(probes > 0 ? [`${plural(probes, "passing probe")} not counted`] : []),
  ];
  const failures = [...groupBy(summary.failures, headingOf)].map(([heading, groups]) => [
    paint[groups[0].answeredBy === "proxy" ? "red" : "yellow"].bold(heading),
    ...groups.flatMap(({ count, status, direction, from, to, example, why }) => [
      `  ${count} × ${status}  ${from} → ${to}  ${paint.dim(`${direction}, such as ${example}`)}`,
      `    ${wrap(why, 4, terminal)}`,
    ]),
  ]);
  const counted = [...groupBy(summary.counted, ({ axis }) => axis)].map(([axis, groups]) => [
    paint[groups.some(({ inScope }) => inScope) ? "red" : "yellow"].bold(`${axis}, from the proxies' counters`),
    ...groups.map(({ count, what, pods, inScope }) => {
      const text = `${plural(count, "request")} ${what}, at ${listOf(pods, 3)}${inScope ? "" : "; perhaps outside the filters"}`;
      return `  ${wrap(text, 2, terminal)}`;
    }),
  ]);
  const blocks = [
    [`${plural(requests, "request")} in ${millis(summary.durationMs)}: ${counts.join(", ")} (${asides.join("; ")})`],
    ...failures,
    ...counted,
    ...unknownBlocks(summary.unknowns, terminal),
    summary.notes.map((note) => wrap(note, 0, terminal)),
    [paint[COLORS[verdict]].bold(verdict)],
  ];
  return `${shown > 0 ? "\n" : ""}${blocks.flatMap((lines) => (lines.length > 0 ? [lines.join("\n")] : [])).join("\n\n")}\n`;
}

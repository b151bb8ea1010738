import type { ChalkInstance } from "chalk";
import { XDS_TYPES } from "../../evidence/envoy/resources.js";
import type { ProxyStatus, RejectionGroup, StatusView, TypeStatus } from "../../inspect/xds/status.js";
import { listOf, plural } from "../../support/text.js";
import { COLORS, unknownBlocks } from "../report-text.js";
import { paintFor, sanitized, type Terminal, wrap } from "../style.js";
import { columns } from "../table.js";

/** Past this many proxies, each gets one line. */
const MOST_IN_DETAIL = 3;

const MESH_COLUMNS = [
  ["ISTIOD", "replica"],
  ["VERSION", "version"],
] as const;

/** istiod's list has only a state for each type. */
const hasDetail = ({ revision, types }: ProxyStatus): boolean =>
  revision === undefined || Object.values(types).some(({ resources }) => resources !== undefined);

function stateText({ state }: TypeStatus, paint: ChalkInstance): string {
  return state === "rejected"
    ? paint.red(state)
    : state === "accepted" || state === "held"
      ? state
      : paint.yellow(state);
}

function connectionText({ connected }: ProxyStatus, paint: ChalkInstance): string | undefined {
  return connected === undefined ? undefined : connected ? "connected" : paint.red("not connected");
}

function detailLines(proxy: ProxyStatus, paint: ChalkInstance): string[] {
  const heading = [
    paint.bold(proxy.proxy),
    proxy.node && `node ${proxy.node}`,
    proxy.version,
    connectionText(proxy, paint),
    proxy.replica && `on ${proxy.replica}`,
  ];
  const rows = XDS_TYPES.flatMap((type) => {
    const status = proxy.types[type];
    if (!status) return [];
    const { version, resources, accepted, rejected } = status;
    const cells = [version, resources, accepted, rejected].map((cell) => String(cell ?? "-"));
    return [[type.toUpperCase(), stateText(status, paint), ...cells]];
  });
  const table = rows.length > 0 ? columns([["TYPE", "STATE", "VERSION", "RESOURCES", "ACKS", "NACKS"], ...rows]) : [];
  return [heading.filter(Boolean).join("  "), ...table.map((line) => `  ${line}`)];
}

function summaryLines(proxies: readonly ProxyStatus[], paint: ChalkInstance): string[] {
  const used = XDS_TYPES.filter((type) => proxies.some(({ types }) => types[type]));
  const facts = MESH_COLUMNS.filter(([, key]) => proxies.some((proxy) => proxy[key]));
  const rows = proxies.map((proxy) => [
    proxy.proxy,
    connectionText(proxy, paint) ?? "-",
    ...used.map((type) => (proxy.types[type] ? stateText(proxy.types[type], paint) : "-")),
    ...facts.map(([, key]) => proxy[key] ?? "-"),
  ]);
  return columns([
    ["PROXY", "STREAM", ...used.map((type) => type.toUpperCase()), ...facts.map(([title]) => title)],
    ...rows,
  ]);
}

function warmingLines({ proxy, types }: ProxyStatus): string[] {
  return Object.entries(types).flatMap(([type, { warming }]) =>
    warming ? [`Warming on ${proxy}, and so not in effect: ${type.toUpperCase()} ${listOf(warming)}.`] : [],
  );
}

function rejectionLines({ type, text, details, resources, proxies }: RejectionGroup, terminal: Terminal): string[] {
  const what = [type.toUpperCase(), listOf(resources)].filter(Boolean).join(" ");
  // Sanitizing has turned the line breaks of a long message into escapes.
  const said = text?.split("\\u000a").filter((line) => line.trim() !== "") ?? [];
  return [
    paintFor(terminal).red.bold(`${what}: rejected by ${listOf(proxies, 10)}`),
    ...said.map((line) => `  ${line}`),
    ...details.map((line) => `  ${wrap(line, 2, terminal)}`),
  ];
}

export function statusText(unsafe: StatusView, terminal: Terminal): string {
  const { verdict, proxies, rejections, unknowns, notes } = sanitized(unsafe);
  const paint = paintFor(terminal);
  const cutOff = proxies.filter(({ connected }) => connected === false).length;
  const behind = proxies.filter(({ types }) =>
    Object.values(types).some(({ state }) => /warming|waiting|stale/.test(state)),
  );
  const counts = [
    ...(rejections.length > 0 ? [plural(rejections.length, "rejection")] : []),
    ...(cutOff > 0 ? [`${cutOff} not connected`] : []),
    ...(behind.length > 0 ? [`${behind.length} with config that is not in effect yet`] : []),
  ];
  const blocks = [
    ...(proxies.length > MOST_IN_DETAIL || !proxies.every(hasDetail)
      ? [summaryLines(proxies, paint)]
      : proxies.map((each) => detailLines(each, paint))),
    ...rejections.map((group) => rejectionLines(group, terminal)),
    ...unknownBlocks(unknowns, terminal),
    [...proxies.flatMap(warmingLines), ...notes].map((line) => wrap(line, 0, terminal)),
    [`${paint[COLORS[verdict]].bold(verdict)}${counts.length > 0 ? ` (${counts.join(", ")})` : ""}`],
  ];
  return `${blocks.flatMap((lines) => (lines.length > 0 ? [lines.join("\n")] : [])).join("\n\n")}\n`;
}

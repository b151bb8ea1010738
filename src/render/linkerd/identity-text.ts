import type { ProxyRow } from "../../inspect/identity-certificates.js";
import type { Certification } from "../../inspect/identity-certify.js";
import type { IdentityChange } from "../../inspect/identity-timeline.js";
import type { IdentityView } from "../../inspect/identity-view.js";
import { formatRelative } from "../../support/duration.js";
import { COLORS, findingLines, unknownBlocks } from "../report-text.js";
import { paintFor, sanitized, type Terminal, wrap } from "../style.js";
import { columns } from "../table.js";
import { recordingLabel } from "../wording.js";

const OUTCOMES: Record<Certification["outcome"], [keyof typeof COLORS, string]> = {
  valid: ["ok", "issued a valid chain"],
  invalid: ["error", "issued a chain that is not valid"],
  unverified: ["unknown", "issued a chain that could not be verified"],
  refused: ["error", "refused"],
  "able-to-sign": ["ok", "is up, and its issuer is in date and under its anchors"],
};
const NO_CERTIFICATE = { held: "", none: "no certificate", "not-running": "proxy not running", unknown: "unknown" };
const TRUSTS = { all: "match", some: "lack some of the mesh's", none: "none of the mesh's" };
const short = (fingerprint: string): string => fingerprint.slice(0, 12);
const indented = (rows: string[][]): string[] => columns(rows).map((line) => `  ${line}`);

function certificationLines(
  certification: Certification,
  expiry: (at: string) => string,
  terminal: Terminal,
): string[] {
  const { identity, service, outcome, chain, checks, refusal } = certification;
  const paint = paintFor(terminal);
  const [color, words] = OUTCOMES[outcome];
  const mark = (passed?: boolean): string =>
    passed ? paint.green("✓") : passed === false ? paint.red("✗") : paint.yellow("?");
  const refused = refusal && [
    `  ${paint.bold(wrap(refusal.meaning, 2, terminal))}`,
    `  ${paint.cyan("seen:")} ${wrap(`${refusal.code}: ${refusal.message}`, 8, terminal)}`,
    `  ${paint.cyan("help:")} ${refusal.help}`,
  ];
  return [
    paint.bold(identity ? `Certify ${identity}` : "Identity service"),
    `  ${service} ${paint[COLORS[color]](words)}`,
    ...(refused ?? []),
    ...indented(chain.map(({ subject, fingerprint, expiresAt }) => [subject, short(fingerprint), expiry(expiresAt)])),
    ...indented(checks.map(({ check, passed, detail }) => [mark(passed), check, detail])),
  ];
}

export function identityText(unsafe: IdentityView, terminal: Terminal): string {
  const view = sanitized(unsafe);
  const paint = paintFor(terminal);
  const now = Date.parse(view.source.capturedAt);
  const expiry = (at: string): string => {
    const text = `${at.replace(".000", "")} (${formatRelative(Date.parse(at) - now)})`;
    return Date.parse(at) < now ? paint.red(text) : text;
  };
  const table = (heading: string[], rows: string[][]): string[] =>
    rows.length > 0 ? columns([heading.map((cell) => paint.bold(cell)), ...rows]) : [];
  const isOneNamespace = view.proxies.every(({ namespace }) => namespace === view.proxies[0]?.namespace);
  const proxyRow = ({ namespace, pod, identity, certificate, expiresAt, anchors, trusts }: ProxyRow): string[] => [
    isOneNamespace ? pod : `${namespace}/${pod}`,
    identity.replace(/\.serviceaccount\.identity\..*/, ""),
    expiresAt ? expiry(expiresAt) : paint.yellow(NO_CERTIFICATE[certificate]),
    trusts === "all"
      ? TRUSTS.all
      : [anchors.map(short).join(",") || "-", ...(trusts ? [paint.red(TRUSTS[trusts])] : [])].join(": "),
  ];
  const blocks = [
    [recordingLabel(view) ?? []].flat().map((line) => paint.dim(line)),
    table(
      ["TRUST ANCHOR", "SHA-256", "EXPIRES"],
      view.anchors.map(({ subject, fingerprint, expiresAt }) => [subject, short(fingerprint), expiry(expiresAt)]),
    ),
    table(
      ["ISSUER, AS LOADED BY", "EXPIRES"],
      view.issuer.map(({ replica, ready, expiresAt }) => [
        replica,
        expiresAt ? expiry(expiresAt) : paint.yellow(ready ? "unknown" : "replica not ready"),
      ]),
    ),
    table(["PROXY", "IDENTITY", "CERTIFICATE EXPIRES", "ANCHORS"], view.proxies.map(proxyRow)),
    view.certification ? certificationLines(view.certification, expiry, terminal) : [],
    ...view.findings.map((finding) => findingLines(finding, terminal)),
    ...unknownBlocks(view.unknowns, terminal),
    [...view.notChecked.map(({ what, why }) => `Not checked: ${what}: ${why}.`), ...view.notes].map((line) =>
      wrap(line, 0, terminal),
    ),
    [paint[COLORS[view.verdict]].bold(view.verdict)],
  ];
  return `${blocks.flatMap((lines) => (lines.length > 0 ? [lines.join("\n")] : [])).join("\n\n")}\n`;
}

const CHANGE_MARKS = { present: " ", added: "+", changed: "~", removed: "-" };

export function identityChangeText(unsafe: IdentityChange, terminal: Terminal): string {
  const { time, type, change, subject, detail, verdict } = sanitized(unsafe);
  const paint = paintFor(terminal);
  const words =
    type === "verdict" ? paint[COLORS[verdict]].bold(verdict) : `${subject}: ${change === "removed" ? "gone" : detail}`;
  return `${paint.dim(time.slice(11, 19))} ${CHANGE_MARKS[change]} ${type.padEnd(7)}  ${words}\n`;
}

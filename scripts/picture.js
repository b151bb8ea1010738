// Draws the diagnosis of a real recording as a terminal shows it.
import { readFileSync } from "node:fs";
import { examineRecording } from "../src/commands/replay.js";
import { STRICT } from "../src/diagnosis/leniency.js";
import { toReport } from "../src/diagnosis/verdict.js";
import { parseRecording } from "../src/evidence/recording.js";
import { reportText } from "../src/render/report-text.js";
import { shellCommand } from "../src/support/text.js";

const INCIDENT = "test/recordings/linkerd/authn-typo";
const [COLUMNS, CELL_WIDTH, LINE_HEIGHT, MARGIN] = [104, 8.4, 19, 16];
const COLOURS = { 31: "#ff7b72", 32: "#56d364", 33: "#e3b341", 34: "#79c0ff", 35: "#d2a8ff", 36: "#76e3ea" };

const escaped = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

function spans(line) {
  let [colour, weight] = ["", ""];
  return line.split("\x1b[").map((piece, index) => {
    const [, code, text = piece] = (index > 0 && /^(\d+)m(.*)/.exec(piece)) || [];
    if (code >= 30) colour = COLOURS[code] ? ` fill="${COLOURS[code]}"` : "";
    else if (code) weight = { 1: ' font-weight="bold"', 2: ' fill-opacity="0.65"' }[code] ?? "";
    return text && `<tspan${colour}${weight}>${escaped(text)}</tspan>`;
  });
}

export function picture() {
  const { args } = JSON.parse(readFileSync(`${INCIDENT}.case.json`, "utf8")).variants.status;
  const recording = parseRecording(readFileSync(`${INCIDENT}.status.json`, "utf8"), INCIDENT);
  const { capturedAt, context } = recording;
  const report = toReport(examineRecording(recording, INCIDENT), { type: "live", capturedAt, context }, STRICT);
  const text = `$ ${shellCommand("meshdx", ...args)}\n${reportText(report, { color: true, columns: COLUMNS })}`;
  const lines = text.trimEnd().split("\n");
  const [width, height] = [Math.ceil(COLUMNS * CELL_WIDTH), lines.length * LINE_HEIGHT].map(
    (size) => size + 2 * MARGIN,
  );
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">
<title>A diagnosis by meshdx</title>
<rect width="100%" height="100%" rx="8" fill="#0d1117"/>
<g font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14" fill="#e6edf3">
${lines.map((line, row) => `<text x="${MARGIN}" y="${MARGIN + 14 + row * LINE_HEIGHT}" xml:space="preserve">${spans(line).join("")}</text>`).join("\n")}
</g>
</svg>
`;
}

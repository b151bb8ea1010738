import type { Section, View } from "../../inspect/view.js";
import { findingLines } from "../report-text.js";
import { paintFor, sanitized, type Terminal } from "../style.js";
import { recordingLabel } from "../wording.js";
import { endpointsLines } from "./endpoints-text.js";
import { closingBlocks, joinBlocks, problemBlocks } from "./parts.js";
import { inboundSectionLines, outboundSectionLines } from "./policy-text.js";
import { profileSectionLines } from "./profile-text.js";

function sectionBlocks(section: Section, terminal: Terminal): string[][] {
  if (section.api === "Get") return [endpointsLines(section, terminal)];
  if (section.api === "InboundPolicy") return [inboundSectionLines(section, terminal)];
  return [
    section.api === "GetProfile" ? profileSectionLines(section, terminal) : outboundSectionLines(section, terminal),
    ...section.backends.map((backend) => endpointsLines(backend, terminal)),
  ];
}

export function viewText(unsafe: View, terminal: Terminal): string {
  const view = sanitized(unsafe);
  const label = recordingLabel(view);
  return joinBlocks([
    label ? [paintFor(terminal).dim(label)] : [],
    ...view.sections.flatMap((section) => sectionBlocks(section, terminal)),
    ...problemBlocks(view, terminal),
    ...view.findings.map((finding) => findingLines(finding, terminal)),
    ...closingBlocks(view, terminal),
  ]);
}

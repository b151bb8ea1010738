import type { Finding, Report } from "../diagnosis/report.js";
import type { Evidence } from "../evidence/evidence.js";
import type { EndpointsSection } from "./endpoints.js";
import type { Inquiry, ViewName } from "./inquiry.js";
import type { OutboundSection } from "./outbound.js";
import type { InboundSection } from "./policy.js";
import type { ProfileSection } from "./profile.js";
import { type Conclusion, Remarks } from "./remarks.js";
import { type Setting, settingOf } from "./setting.js";

export type Section = EndpointsSection | ProfileSection | OutboundSection | InboundSection;
export type Sections = (setting: Setting) => Section[];

export interface Inspection extends Conclusion {
  sections: Section[];
}

/** What `meshdx linkerd endpoints`, `profile` and `policy` print. */
export interface View extends Inspection {
  schemaVersion: 1;
  source: Report["source"];
  /** What the rules of `diagnose` find in the declared objects behind these streams. */
  findings: Finding[];
}

/** Pure. While a recording is being collected it throws Pending until every answer that it reads has arrived. */
export function inspect(view: ViewName, inquiry: Inquiry, sectionsOf: Sections, evidence: Evidence): Inspection {
  const remarks = new Remarks();
  const sections = remarks.orUnknown(() => sectionsOf(settingOf(view, inquiry, evidence, remarks))) ?? [];
  return { ...remarks.conclude(), sections };
}

import { basename, join } from "node:path";
import { STRICT } from "../diagnosis/leniency.js";
import type { Report } from "../diagnosis/report.js";
import { toReport } from "../diagnosis/verdict.js";
import { toJson, toYaml } from "../render/data.js";
import { reportText } from "../render/report-text.js";
import { paintFor } from "../render/style.js";
import { EXIT, type ExitCode, UsageError } from "../support/errors.js";
import { suggestion } from "../support/nearest.js";
import incidentList from "./demo-incidents.json" with { type: "json" };
import type { Host } from "./host.js";
import { examineRecording, loadRecording, sourceOf } from "./replay.js";

export interface DemoFlags {
  output: "text" | "json" | "yaml";
}

/** What the person on call knew. The build puts each recording in dist/demo, and it is judged anew each time. */
const INCIDENTS = Object.fromEntries(Object.entries(incidentList).map(([path, symptom]) => [basename(path), symptom]));

async function reportOn(name: string, host: Host): Promise<Report> {
  const recording = await loadRecording(join(host.root, "dist", "demo", `${name}.json`));
  return toReport(examineRecording(recording, name), sourceOf(recording), STRICT);
}

export async function demo(wanted: string | undefined, { output }: DemoFlags, host: Host): Promise<ExitCode> {
  const all = Object.keys(INCIDENTS);
  if (wanted !== undefined && !all.includes(wanted))
    throw new UsageError(
      `There is no incident "${wanted}".`,
      `${suggestion(wanted, all)}There are: ${all.join(", ")}.`,
    );
  const incidents = await Promise.all(
    (wanted ? [wanted] : all).map(async (name) => ({
      name,
      symptom: INCIDENTS[name],
      report: await reportOn(name, host),
    })),
  );
  const paint = paintFor(host.terminal);
  const sections = incidents.map(
    ({ name, symptom, report }) =>
      `${paint.inverse(`== ${name}: ${symptom} ==`)}\n\n${reportText(report, host.terminal)}`,
  );
  const text = [
    "Recordings of incidents caused on real Linkerd 2.20 and Istio 1.29 meshes, judged now by the same code as a live run.\n",
    ...sections,
    "On your own cluster: meshdx diagnose http://SERVICE/PATH --from deploy/CALLER -n NAMESPACE\n",
  ].join("\n");
  await host.out(output === "text" ? text : output === "json" ? toJson(incidents) : toYaml(incidents));
  return EXIT.healthy;
}

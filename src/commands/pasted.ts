import type { Finding, Report } from "../diagnosis/report.js";
import { shellCommand } from "../support/text.js";

// A suggested command has to reach the cluster that was looked at. The kubeconfig's path is no part of a recording, so
// it is added only as the command is printed.

export const withKubeconfig = (command: string, kubeconfig: string | undefined): string =>
  kubeconfig === undefined ? command : `${command} ${shellCommand("--kubeconfig", kubeconfig)}`;

export function reportWithKubeconfig(report: Report, kubeconfig: string | undefined): Report {
  const aimed = (finding: Finding): Finding => ({
    ...finding,
    command: finding.command && withKubeconfig(finding.command, kubeconfig),
    diagnose: finding.diagnose && withKubeconfig(finding.diagnose, kubeconfig),
    explains: finding.explains.map(aimed),
  });
  return { ...report, findings: report.findings.map(aimed) };
}

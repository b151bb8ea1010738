import { parseDocuments } from "../../../src/commands/xds/documents.js";
import { examineDocuments } from "../../../src/commands/xds/lint.js";
import { STRICT } from "../../../src/diagnosis/leniency.js";
import { toReport } from "../../../src/diagnosis/verdict.js";
import { typeUrlOf } from "../../../src/evidence/envoy/messages.js";
import { XDS } from "../../../src/evidence/envoy/resources.js";
import { ASKERS, asBootstrap } from "./corpus.js";

/** The report on some files, each given as text or as a value. They are named a, b, c and so on. */
export function lintFiles(files, { complete = false, leniency = STRICT } = {}) {
  const documents = files.flatMap((file, index) =>
    parseDocuments(typeof file === "string" ? file : JSON.stringify(file, null, 1), "abcdefgh"[index]),
  );
  const source = { type: "files", capturedAt: "", context: "" };
  return toReport(examineDocuments(documents, complete, leniency), source, leniency);
}

export const typed = (type, resource) => ({ "@type": typeUrlOf(XDS[type].message), ...resource });

export const lintBootstrap = (bootstrap) =>
  lintFiles([{ "@type": typeUrlOf("envoy.config.bootstrap.v3.Bootstrap"), ...bootstrap }], { complete: true });

/** The report on a case as Envoy holds it: with its bootstrap, and with whatever asks for the resources. */
export function lintCase({ type, resources }) {
  if (type === "bootstrap") return lintBootstrap(resources[0]);
  const asker = ASKERS[type] ? [typed(...ASKERS[type])] : [];
  const files = [
    asBootstrap({ type: "cds", resources: [] }),
    [...asker, ...resources.map((each) => typed(type, each))],
  ];
  return lintFiles(files, { complete: true });
}

/** What lint says that Envoy loses. Undefined for an ACK. */
export function predictedLoss({ findings }) {
  const losses = findings.map(({ rejection }) => rejection?.loses);
  return ["start", "response", "resource"].find((loss) => losses.includes(loss));
}

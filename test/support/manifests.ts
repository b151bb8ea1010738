import { parseKubeDocuments } from "../../src/commands/validate/documents.js";
import { manifestsIn } from "../../src/commands/validate/manifests.js";
import { Redactor } from "../../src/evidence/redactor.js";

export function manifestsOf(text: string, namespace = "shop") {
  return manifestsIn(parseKubeDocuments(text, "in.yaml"), namespace, new Redactor());
}

export const manifestOf = (object, namespace?: string) => manifestsOf(JSON.stringify(object), namespace)[0];

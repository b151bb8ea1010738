import type { KubeObject, Labels } from "./kube-objects.js";
import type { Resource } from "./kube-queries.js";
import { keepObject } from "./kube-redaction.js";

/** An object that makes pods or WorkloadEntries only now and then. */
export interface Template extends KubeObject {
  spec: { templateLabels: Labels };
}

interface RawSpec {
  metadata?: { labels?: Labels };
  template?: RawSpec;
  jobTemplate?: { spec?: RawSpec };
}

export function templates(
  group: string,
  plural: string,
  version: string,
  labelsOf: (spec: RawSpec) => Labels | undefined,
): Resource<Template> {
  return {
    group,
    plural,
    versions: [version],
    keep: (raw) => ({
      ...keepObject(raw),
      spec: { templateLabels: labelsOf((raw as { spec?: RawSpec }).spec ?? {}) ?? {} },
    }),
  };
}

export const POD_TEMPLATES = [
  templates("batch", "cronjobs", "v1", ({ jobTemplate }) => jobTemplate?.spec?.template?.metadata?.labels),
  templates("argoproj.io", "rollouts", "v1alpha1", ({ template }) => template?.metadata?.labels),
];

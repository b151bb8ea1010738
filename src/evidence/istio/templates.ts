import { POD_TEMPLATES, templates } from "../templates.js";

export const OTHER_TEMPLATES = [
  ...POD_TEMPLATES,
  templates("networking.istio.io", "workloadgroups", "v1alpha3", ({ metadata }) => metadata?.labels),
];

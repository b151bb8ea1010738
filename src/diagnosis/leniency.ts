import type { Finding, IgnoreLine, Summary, Unknown } from "./report.js";

export interface Ignore {
  /** A short id means each mesh's rule of that name. */
  rules: readonly string[];
  written?: Pick<IgnoreLine, "file" | "line" | "entry" | "reason">;
  culprit?: { kind: string; namespace?: string; name: string };
}

/** What the user has chosen to let pass, or not to. */
export interface Leniency {
  ignores: readonly Ignore[];
  allowedUnknowns: readonly string[];
  failOn: "error" | "warning";
}

export const STRICT: Leniency = { ignores: [], allowedUnknowns: [], failOn: "error" };

export function isIgnored(
  { rule, culprit }: Pick<Finding, "rule" | "culprit">,
  { ignores }: Pick<Leniency, "ignores">,
): boolean {
  return ignores.some(({ rules, culprit: wanted }) => {
    if (!rules.includes(rule)) return false;
    if (!wanted) return true;
    const inNamespace = wanted.namespace === undefined || wanted.namespace === culprit.namespace;
    return wanted.kind.toLowerCase() === culprit.kind.toLowerCase() && wanted.name === culprit.name && inNamespace;
  });
}

/** WHAT is an unknown's whole name or its first words: "proxy-metrics" and "proxy-metrics shop" both cover "proxy-metrics shop/web-1". */
export function isAllowed({ what }: Unknown, { allowedUnknowns }: Leniency): boolean {
  return allowedUnknowns.some((allowed) => what.startsWith(allowed) && /^($|[ /:])/.test(what.slice(allowed.length)));
}

/** One file may serve several pipelines, so a line is unused only where this run would have met what it names. */
export function linesOf(
  { ignores }: Leniency,
  findings: readonly Finding[],
  summary: Summary | undefined,
  { byLabels = false, toMesh }: { byLabels?: boolean; toMesh?: string } = {},
): IgnoreLine[] | undefined {
  const lines = ignores.flatMap((ignore): IgnoreLine[] => {
    const { written, rules, culprit } = ignore;
    if (!written) return [];
    const count = findings.filter((finding) => isIgnored(finding, { ignores: [ignore] })).length;
    const isOfOtherMesh = (rule: string): boolean => /^(linkerd|istio)\//.test(rule) && !rule.startsWith(`${toMesh}/`);
    const isCovered =
      summary !== undefined &&
      !byLabels &&
      !(toMesh && rules.some(isOfOtherMesh)) &&
      (culprit?.namespace === undefined || summary.namespaces.includes(culprit.namespace) || summary.isEverywhere) &&
      !summary.rules.some(
        ({ rule, status }) => rules.includes(rule) && (status === "unknown" || status === "not-checked"),
      );
    return [{ ...written, findings: count, isUnused: count === 0 && isCovered }];
  });
  return lines.length > 0 ? lines : undefined;
}

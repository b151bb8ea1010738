import type { Finding, Unknown } from "./report.js";

export interface Ignore {
  rule: string;
  culprit?: { kind: string; namespace?: string; name: string };
}

/** What the user has chosen to let pass, or not to. */
export interface Leniency {
  ignores: readonly Ignore[];
  allowedUnknowns: readonly string[];
  failOn: "error" | "warning";
}

export const STRICT: Leniency = { ignores: [], allowedUnknowns: [], failOn: "error" };

export function isIgnored({ rule, culprit }: Pick<Finding, "rule" | "culprit">, { ignores }: Leniency): boolean {
  return ignores.some(({ rule: ignored, culprit: wanted }) => {
    if (ignored !== rule) return false;
    if (!wanted) return true;
    const inNamespace = wanted.namespace === undefined || wanted.namespace === culprit.namespace;
    return wanted.kind.toLowerCase() === culprit.kind.toLowerCase() && wanted.name === culprit.name && inNamespace;
  });
}

/** WHAT is an unknown's whole name or its first words: "proxy-metrics" and "proxy-metrics shop" both cover "proxy-metrics shop/web-1". */
export function isAllowed({ what }: Unknown, { allowedUnknowns }: Leniency): boolean {
  return allowedUnknowns.some((allowed) => what.startsWith(allowed) && /^($|[ /:])/.test(what.slice(allowed.length)));
}

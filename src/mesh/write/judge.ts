import { type Fault, groupIn } from "../../evidence/manifest.js";

export interface Judgement {
  isChecked: boolean;
  faults: Fault[];
  /** As the API server would store it. Absent if it is malformed. */
  stored?: Record<string, unknown>;
}

export function judge(apiVersion: string, kind: string, object: Record<string, unknown>): Judgement {
  const isChecked =
    /(linkerd|istio)\.io$/.test(groupIn({ apiVersion })) ||
    /^((HTTP|GRPC|TLS|TCP)Route|Service|Deployment|StatefulSet|DaemonSet|Job|Pod)$/.test(kind);
  return { isChecked, faults: [], stored: structuredClone(object) };
}

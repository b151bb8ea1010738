import type { LabelFilter } from "../../evidence/metrics.js";
import type { Status } from "../../evidence/question.js";
import { GRPC_CODES } from "../../support/grpc-codes.js";

// The statuses that a caller can see, and which of them a proxy gives for what.

/** What a caller sees for each kind of failure that a proxy answers itself. */
export const SEEN_AS = {
  denied: ["403", "PermissionDenied"],
  closed: ["reset", "502", "Unavailable"],
  noRoute: ["404", "NotFound"],
  rateLimited: ["429", "ResourceExhausted"],
  timedOut: ["504", "DeadlineExceeded", "timeout"],
  noEndpoints: ["503", "504", "Unavailable", "DeadlineExceeded", "timeout", "reset"],
  hangs: ["timeout", "reset", "502", "503", "504", "Unavailable", "DeadlineExceeded"],
  invalidBackend: ["500", "Unknown", "FailedPrecondition", "reset"],
} as const;

/** What a proxy makes of its own failure to connect, and counts as if it were a response. */
export const CONNECT_FAILURES = ["502", "504", "Unavailable", "DeadlineExceeded"];

export function statusFilter(status: Status): LabelFilter | undefined {
  if (status.type === "http") return { status_code: String(status.code) };
  return status.type === "grpc" ? { grpc_status: String(GRPC_CODES.indexOf(status.code)) } : undefined;
}

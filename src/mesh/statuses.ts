import type { Status } from "../evidence/question.js";

export function statusName(status: Status): string {
  return "code" in status ? String(status.code) : "flag" in status ? status.flag : status.type;
}

export function sawOneOf({ status }: { status?: Status }, statuses: readonly string[]): boolean {
  return status !== undefined && statuses.includes(statusName(status));
}

export function isFailure(status: Status): boolean {
  return status.type === "http" ? status.code >= 400 : !(status.type === "grpc" && status.code === "OK");
}

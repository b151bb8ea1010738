/** gRPC status names, in the order of their numbers. */
export const GRPC_CODES = [
  "OK",
  "Canceled",
  "Unknown",
  "InvalidArgument",
  "DeadlineExceeded",
  "NotFound",
  "AlreadyExists",
  "PermissionDenied",
  "ResourceExhausted",
  "FailedPrecondition",
  "Aborted",
  "OutOfRange",
  "Unimplemented",
  "Internal",
  "Unavailable",
  "DataLoss",
  "Unauthenticated",
] as const;

export type GrpcCode = (typeof GRPC_CODES)[number];

/** Reads any usual spelling: NotFound, NOT_FOUND, not-found; Canceled or CANCELLED. */
export function parseGrpcCode(name: string): GrpcCode | undefined {
  const folded = name.toLowerCase().replace(/[-_ ]/g, "").replace("cancelled", "canceled");
  return GRPC_CODES.find((code) => code.toLowerCase() === folded);
}

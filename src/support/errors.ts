export const EXIT = { healthy: 0, unhealthy: 1, usage: 2, unknown: 3 } as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** A failure that the user can act on: it is printed as a cause and a next step, without a stack trace. */
export class UserFacingError extends Error {
  constructor(
    message: string,
    readonly help: string | undefined,
    readonly exitCode: ExitCode,
  ) {
    super(message);
  }
}

export class UsageError extends UserFacingError {
  constructor(message: string, help?: string) {
    super(message, help, EXIT.usage);
  }
}

export class CannotTellError extends UserFacingError {
  constructor(message: string, help?: string) {
    super(message, help, EXIT.unknown);
  }
}

/** The model met something whose behaviour it does not know, so the step that needed it is unknown. */
export class Unmodelled extends Error {
  constructor(
    readonly what: string,
    why: string,
    readonly help: string,
  ) {
    super(why);
  }
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && error.errors.length > 0) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

import { Unmodelled } from "../../../support/errors.js";

export function unknownStep(
  what: string,
  why: string,
  help = "Check that step by hand, or let it pass with --allow-unknown.",
): Unmodelled {
  return new Unmodelled(what, why, help);
}

/** Whether some item gives `wanted`. An item that cannot be evaluated matters only if no other decides. */
function decides<T>(items: readonly T[], test: (item: T) => boolean, wanted: boolean): boolean {
  let doubt: Unmodelled | undefined;
  for (const item of items) {
    try {
      if (test(item) === wanted) return true;
    } catch (thrown) {
      if (!(thrown instanceof Unmodelled)) throw thrown;
      doubt ??= thrown;
    }
  }
  if (doubt) throw doubt;
  return false;
}

export const anyHolds = <T>(items: readonly T[] | undefined, test: (item: T) => boolean): boolean =>
  decides(items ?? [], test, true);
export const allHold = <T>(items: readonly T[] | undefined, test: (item: T) => boolean): boolean =>
  !decides(items ?? [], test, false);

/** A matcher from a newer API than ours has lost the fields that we lack, and must not be read as one without them. */
export function refuseUnknownFields(matcher: object, noun: string): void {
  if ("@unknown" in matcher || "@invalid" in matcher)
    throw unknownStep(`matcher ${noun}`, `a ${noun} has a field that this meshdx does not know`);
}

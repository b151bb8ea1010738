import { Unmodelled } from "../../support/errors.js";
import type { Outlook } from "./vigil.js";

const WAS_BLIND = new Unmodelled(
  "watch",
  "for longer than --tolerance, a part of the scope could not be seen, and a breach may have passed then",
  "The samples that say unknown show when.",
);

const UNSETTLED = new Unmodelled(
  "watch",
  "a threshold was passed at the end, and not yet for as long as --tolerance",
  "Watch again, for longer.",
);

/** What keeps a watch that ends with this outlook from passing, short of a breach. */
export function doubtsOf({ wasBlind, signals }: Outlook): Unmodelled[] {
  const states = signals.map(({ state }) => state);
  return [
    ...(wasBlind ? [WAS_BLIND] : []),
    ...(states.includes("over") && !states.includes("breach") ? [UNSETTLED] : []),
  ];
}

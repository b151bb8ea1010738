import { BEHAVIOR } from "./behavior.js";

export const ISTIO_CASES = {
  ...BEHAVIOR,
};

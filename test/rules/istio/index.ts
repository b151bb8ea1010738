import { BEHAVIOR } from "./behavior.js";
import { GATEWAYS } from "./gateways.js";

export const ISTIO_CASES = {
  ...BEHAVIOR,
  ...GATEWAYS,
};

import { BEHAVIOR } from "./behavior.js";
import { GATEWAYS } from "./gateways.js";
import { NACK } from "./nack.js";
import { IDENTITY, POLICY } from "./security.js";
import { SYNC } from "./sync.js";

export const ISTIO_CASES = {
  ...BEHAVIOR,
  ...GATEWAYS,
  ...POLICY,
  ...IDENTITY,
  ...SYNC,
  ...NACK,
};

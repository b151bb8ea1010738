import { FILTERS } from "./filters.js";
import { GATEWAYS } from "./gateways.js";
import { INJECTION } from "./injection.js";
import { ROUTING } from "./routing.js";
import { SECURITY } from "./security.js";

export const ISTIO_OBJECT_CASES = { ...INJECTION, ...ROUTING, ...GATEWAYS, ...SECURITY, ...FILTERS };

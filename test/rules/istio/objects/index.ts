import { ROUTING } from "./routing.js";

export const ISTIO_OBJECT_CASES = { ...ROUTING };

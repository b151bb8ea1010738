import { CONTROL_PLANE } from "./control-plane.js";
import { ENDPOINTS } from "./endpoints.js";
import { IDENTITY } from "./identity.js";
import { POLICY } from "./policy.js";
import { PROFILES } from "./profiles.js";
import { PROXIES } from "./proxies.js";
import { ROUTES } from "./routes.js";

export const CASES = { ...ENDPOINTS, ...PROFILES, ...ROUTES, ...PROXIES, ...CONTROL_PLANE, ...POLICY, ...IDENTITY };

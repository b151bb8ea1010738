export { canaryWorse } from "./behavior/canary-worse.js";
export { endpointsUnhealthy } from "./behavior/endpoints-unhealthy.js";
export { expectationUnmet } from "./behavior/expectation-unmet.js";
export { notConverged } from "./behavior/not-converged.js";
export { nackRatio } from "./nack/nack-ratio.js";
export { callsDenied } from "./policy/calls-denied.js";
export { notDeleted } from "./write/not-deleted.js";

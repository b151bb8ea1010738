export { fieldUnknown } from "./write/field-unknown.js";
export { kindNotServed } from "./write/kind-not-served.js";
export { schemaViolated } from "./write/schema-violated.js";
export { validatorDenied } from "./write/validator-denied.js";

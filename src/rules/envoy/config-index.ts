export { fieldIgnored } from "./behavior/field-ignored.js";
export { constraintViolated } from "./nack/constraint-violated.js";
export { domainRepeated } from "./nack/domain-repeated.js";
export { regexInvalid } from "./nack/regex-invalid.js";
export { unknownField } from "./nack/unknown-field.js";
export { valueMalformed } from "./nack/value-malformed.js";

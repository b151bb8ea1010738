export { stepUnknown } from "./behavior/step-unknown.js";

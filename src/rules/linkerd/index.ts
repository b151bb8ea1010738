export { serviceMissing } from "./behavior/service-missing.js";

import { derived } from "../../evidence/evidence.js";
import { type Emptiness, whyEmpty } from "../kube/emptiness.js";
import { type Leg, targetOf } from "./legs.js";

/** Undefined for a leg that has endpoints, or no Service. */
export const emptinessOf = derived((leg: Leg, evidence): Emptiness | undefined => {
  const target = targetOf(leg, evidence);
  return target.type === "endpoints" && target.service
    ? whyEmpty(target.service, target.addresses, leg.address?.hostname, evidence)
    : undefined;
});

import { typeUrlOf } from "../../evidence/envoy/messages.js";
import { XDS, XDS_TYPES } from "../../evidence/envoy/resources.js";
import { DROPPED_MARK } from "../../evidence/written.js";
import { endpointRows } from "../../inspect/xds/get-labels.js";
import { groupBy, uniqueBy } from "../../support/collections.js";
import type { Content, HolderContent } from "../content/content.js";
import { emptyPlan, type Plan } from "./plan.js";

/** A digest or "[redacted]": as text, in base64, or in hexadecimal. */
const STAND_IN = /redacted|cmVkYWN0ZWQt|W3JlZGFjdGVkXQ|72656461637465642d/;

/** A hash counts endpoints, and outside a mesh a push to the wrong addresses is one to undo. */
const addressesIn = (body: object | undefined): string[] =>
  endpointRows(body)
    .map(({ address }) => address)
    .sort();

const fingerprintOf = ({ resources }: HolderContent): string =>
  Object.entries(resources)
    .map(([key, { hash, body }]) => `${key} ${hash} ${key.startsWith("eds ") ? addressesIn(body) : ""}`)
    .sort()
    .join("\n");

/** What takes Envoys outside a mesh back to `wanted`. A server replaces a type as a whole, so nothing is left out. */
export function planServed(wanted: Content, live: Content): Plan {
  const plan = emptyPlan();
  const holders = Object.entries(wanted.holders);
  const isLive = ([name, holder]: [string, HolderContent]): boolean => {
    const now = live.holders[name];
    return now !== undefined && fingerprintOf(now) === fingerprintOf(holder);
  };
  if (holders.length === 0) plan.byHand.push({ what: "Every resource", why: "this version holds none" });
  if (holders.every(isLive)) return plan;
  for (const group of groupBy(holders, ([, holder]) => fingerprintOf(holder)).values()) {
    const resources = Object.entries(group[0][1].resources).flatMap(([what, { body, isStatic }]) => {
      // No server sent the bootstrap, secrets are not kept, and an endpoint set with no body was never sent.
      if (isStatic || (!body && /^(sds|eds) /.test(what))) return [];
      const type = XDS_TYPES.find((each) => what.toLowerCase().startsWith(`${each} `));
      if (!type || !body) {
        plan.byHand.push({ what, why: "the history holds only its hash" });
        return [];
      }
      const text = JSON.stringify(body);
      if (STAND_IN.test(text) || DROPPED_MARK.test(text))
        plan.byHand.push({ what, why: "it is printed with stand-ins, so do not serve it before they are filled in" });
      return [{ "@type": typeUrlOf(XDS[type].message), ...body }];
    });
    plan.served.push({ envoys: group.map(([name]) => name), resources });
  }
  return { ...plan, byHand: uniqueBy(plan.byHand, ({ what }) => what) };
}

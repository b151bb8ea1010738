import type { HttpMatch } from "../../../evidence/istio/objects.js";
import { routeOriginOf } from "../../../mesh/istio/origin.js";
import { rulesMet } from "../../../mesh/istio/virtual-services.js";
import { refOf, shortName } from "../../../mesh/kube/refs.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { hops } from "../subjects.js";
import { theCall } from "../wording.js";

const isBare = ({ name: _, uri: __, ...conditions }: HttpMatch): boolean => Object.keys(conditions).length === 0;

/** Whether `broad` takes every request that `narrow` would. */
function covers(broad: HttpMatch, narrow: HttpMatch): boolean {
  const prefix = !broad.uri || /^\/?\.\*$/.test(broad.uri.regex ?? "") ? "/" : broad.uri.prefix;
  return (
    isBare(broad) &&
    prefix !== undefined &&
    (prefix === "/" || (narrow.uri?.prefix ?? narrow.uri?.exact ?? "").startsWith(prefix))
  );
}

export const routeShadowed = defineRule({
  id: "istio/route-shadowed",
  axis: "behavior",
  stage: "route",
  stream: "rds",
  views: ["declared"],
  page: {
    title: "A broader rule comes before the one that was written for the call",
    cause:
      "The first rule of a VirtualService that matches wins, however specific a later one is. The later one can then never apply.",
    fix: "Put the specific rules first, and the rule with no match last.",
  },
  subjects: only(hops, ({ role, trace }) => role !== "inbound" && trace.route !== undefined),
  check(hop, evidence) {
    const { object, index } = routeOriginOf(hop, evidence) ?? {};
    const rules = object?.spec.http ?? [];
    if (!object || index === undefined) return [];
    const winners = rules[index]?.match ?? [{}];
    const isDead = (later: number): boolean =>
      rules[later]?.match?.every((match) => winners.some((broad) => covers(broad, match) && !covers(match, broad))) ??
      false;
    const dead = rulesMet(object, hop).find((later) => later > index && isDead(later));
    if (dead === undefined) return [];
    const label = (at: number): string => `http[${at}]${rules[at]?.name ? ` (${rules[at].name})` : ""}`;
    return [
      {
        culprit: refOf(object, `spec.http[${dead}]`),
        effect: "inert",
        message: `Rule ${label(dead)} of ${shortName(refOf(object))} never applies: ${label(index)} comes first, and takes all that it matches.`,
        evidence: [fromProxies(hop.pods, `${theCall(hop.call)} takes the route of ${label(index)}`)],
        help: `Move it above ${label(index)}.`,
      },
    ];
  },
});

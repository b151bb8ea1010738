import type { VirtualService } from "../../../evidence/istio/objects.js";
import { covers, SECTIONS, type Section, shadowedRules } from "../../../mesh/istio/inventory/shadows.js";
import { routeOriginOf } from "../../../mesh/istio/origin.js";
import { rulesMet } from "../../../mesh/istio/virtual-services.js";
import { refOf, shortName } from "../../../mesh/kube/refs.js";
import { type Draft, defineRule, only } from "../../rule.js";
import { fromKubernetes, fromProxies } from "../../wording.js";
import { dialledFor, judgedRoutes, judging } from "../object-subjects.js";
import { hops } from "../subjects.js";
import { theCall } from "../wording.js";

function ruleLabel({ spec }: VirtualService, at: number, section: Section = "http"): string {
  const name = section === "http" ? spec.http?.[at]?.name : undefined;
  return `${section}[${at}]${name ? ` (${name})` : ""}`;
}

function shadowed(
  service: VirtualService,
  dead: number,
  winner: number,
  section: Section = "http",
): Omit<Draft, "evidence"> {
  const [own, other] = [dead, winner].map((at) => ruleLabel(service, at, section));
  return {
    culprit: refOf(service, `spec.${section}[${dead}]`),
    effect: "inert",
    message: `Rule ${own} of ${shortName(refOf(service))} never applies: ${other} comes first, and takes all that it matches.`,
    help: `Move it above ${other}.`,
  };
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
      "The first rule of a VirtualService that matches wins, however specific a later one is. The later one can then never apply. From the objects alone, a rule that repeats an earlier match is reported too.",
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
    const seen = `${theCall(hop.call)} takes the route of ${ruleLabel(object, index)}`;
    return [{ ...shadowed(object, dead, index), evidence: [fromProxies(hop.pods, seen)] }];
  },
  alone: judging(judgedRoutes, (subject) =>
    SECTIONS.flatMap((section) =>
      [...shadowedRules(subject.object)[section]].map(([dead, winner]) => ({
        ...shadowed(subject.object, dead, winner, section),
        about: dialledFor(subject),
        evidence: [fromKubernetes("the first rule that matches wins, however specific a later one is")],
      })),
    ),
  ),
});

import { NotChecked, type Obstacle } from "../../../evidence/attempt.js";
import type { Question } from "../../../evidence/question.js";
import type { Link } from "../../../mesh/istio/links.js";
import { Unmodelled } from "../../../support/errors.js";
import { anyOf, defineRule, expand, type Subject } from "../../rule.js";
import { hops, links } from "../subjects.js";

const steps = anyOf<Subject & { obstacle?: Obstacle }, Question>(
  // A doubt is about what becomes of a request, and a sweep has none.
  expand(hops, ({ scope, trace, call }) =>
    [trace.unknown, ...(call.panel ? [] : trace.stream.doubts)].map((obstacle) => ({ scope, obstacle })),
  ),
  expand(links, (link) => [{ scope: link.scope, obstacle: unseenBehind(link) }]),
);

function unseenBehind({ receiver, branch, call }: Link): Obstacle | undefined {
  if (receiver === "application" && !branch.hop)
    return new Unmodelled(
      "mesh",
      `the call passes through no Istio proxy at either end, so only Kubernetes objects were checked`,
      "Label the namespace for injection and restart its pods, or check -n and --from.",
    );
  if (receiver !== "outside" || (call.panel && branch.name)) return undefined;
  if (branch.name)
    return new NotChecked(
      `destination ${branch.label}`,
      "it is no pod of this cluster, so only the way out to it was checked",
    );
  return new Unmodelled(
    `destination ${call.target.host}`,
    `${call.target.host} is outside the mesh, and the call is passed through to it unseen`,
    "Check that host itself, or add a ServiceEntry for it.",
  );
}

export const stepUnknown = defineRule({
  id: "istio/step-unknown",
  axis: "behavior",
  stage: "route",
  views: ["held"],
  page: {
    title: "A step of the call cannot be evaluated",
    cause:
      "A Wasm, Lua or external authorization filter can answer a call or change it, and meshdx cannot run one. Nor does it follow ambient mode, another cluster, or a host outside the mesh. This rule gives no finding, only an unknown for each such step.",
    fix: "Check that step by hand, then pass its name to `--allow-unknown`.",
  },
  subjects: steps,
  check({ obstacle }) {
    if (obstacle) throw obstacle;
    return [];
  },
});

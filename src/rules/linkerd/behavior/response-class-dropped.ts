import { withField } from "../../../mesh/kube/refs.js";
import { isUsableRange, leavesOf } from "../../../mesh/linkerd/profile.js";
import { defineRule } from "../../rule.js";
import { profileRoutings, routesOnPath } from "../subjects.js";

export const responseClassDropped = defineRule({
  id: "linkerd/response-class-dropped",
  axis: "behavior",
  stage: "route",
  stream: "get-profile",
  views: ["declared"],
  page: {
    title: "The proxy discards a status range with one bound",
    cause:
      "sp-validator admits a range with only `min` or only `max`, and the proxy drops it. On a retryable route, that changes which responses are retried: without a class, only 5xx is a failure.",
    fix: "Give both bounds.",
  },
  subjects: profileRoutings,
  check(routing) {
    const retryable = routesOnPath(routing).filter((route) => route.retryable);
    return retryable.flatMap(({ index, name, classes }) =>
      classes.flatMap(({ condition, isFailure }, classIndex) => {
        const range = leavesOf(condition).find((leaf) => !isUsableRange(leaf));
        // Without its class, a 5xx is a failure all the same.
        if (!range || (isFailure && range.min >= 500)) return [];
        return [
          {
            culprit: withField(routing.source, `spec.routes[${index}].responseClasses[${classIndex}].condition`),
            effect: "rejected",
            exposesFailure: true,
            message: `The proxy discards a status range of route "${name}", so it does not decide what is retried.`,
            evidence: [{ source: "ServiceProfile", detail: `the range has no ${range.min === 0 ? "min" : "max"}` }],
            help: "Give both min and max; for one status, the same number twice.",
          },
        ];
      }),
    );
  },
});

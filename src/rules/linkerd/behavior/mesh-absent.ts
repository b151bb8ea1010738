import { workloadLabel } from "../../../mesh/kube/workloads.js";
import { readyHopsOf } from "../../../mesh/linkerd/answers.js";
import { podsOf } from "../../../mesh/linkerd/legs.js";
import { isMeshed } from "../../../mesh/linkerd/proxy.js";
import { Unmodelled } from "../../../support/errors.js";
import { anyOf, defineRule, expand } from "../../rule.js";
import { calls, plans } from "../subjects.js";

const ends = anyOf(
  expand(calls, (call, evidence) => {
    const behind = podsOf(readyHopsOf(call, evidence));
    const isInMesh =
      call.caller.pods.length === 0 || behind.length === 0 || [...call.caller.pods, ...behind].some(isMeshed);
    return [{ scope: call.scope, outsider: isInMesh ? undefined : `neither ${call.caller.label} nor ${call.label}` }];
  }),
  expand(plans, ({ workload }) =>
    workload
      ? [
          {
            scope: "",
            outsider: workload.pods.some(isMeshed) ? undefined : `no live pod of ${workloadLabel(workload.ref)}`,
          },
        ]
      : [],
  ),
);

export const meshAbsent = defineRule({
  id: "linkerd/mesh-absent",
  axis: "behavior",
  stage: "caller",
  views: ["declared"],
  page: {
    title: "Neither end is in a mesh",
    cause:
      "With no proxy at either end there is nothing that counts the call, so a clean set of Kubernetes objects is not enough to call it healthy. This rule gives no finding, only the unknown `mesh`.",
    fix: "Inject the workloads, or pass `--allow-unknown mesh` to check the Kubernetes objects alone.",
  },
  subjects: ends,
  check({ outsider }) {
    if (!outsider) return [];
    throw new Unmodelled(
      "mesh",
      `${outsider} has a Linkerd proxy, so only Kubernetes objects were checked`,
      "Annotate the pods with linkerd.io/inject: enabled and restart them, or check -n and --from.",
    );
  },
});

import { list, WORKLOADS } from "../../../evidence/kube-queries.js";
import { named, refOf } from "../../../mesh/kube/refs.js";
import { selectedPods } from "../../../mesh/kube/services.js";
import { targetOf } from "../../../mesh/linkerd/legs.js";
import { suggestion } from "../../../support/nearest.js";
import { listOf, plural } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { emptyLegs } from "../subjects.js";
import { DEAD_LEG_SYMPTOMS, deadLeg, fromKubernetes, present } from "../wording.js";

export const hostnameMissing = defineRule({
  id: "linkerd/hostname-missing",
  axis: "behavior",
  stage: "endpoints",
  stream: "get",
  views: ["declared"],
  explains: DEAD_LEG_SYMPTOMS,
  page: {
    title: "The Service has no pod with that hostname",
    cause:
      "A name such as `db-2.db` needs an endpoint whose hostname is `db-2`. A StatefulSet gives its pods one only under the Service that its `serviceName` names, and only for ordinals below `replicas`.",
    fix: "Dial a pod that exists, scale the StatefulSet, or make its `serviceName` this Service.",
  },
  subjects: emptyLegs,
  check({ leg, empty }, evidence) {
    const target = targetOf(leg, evidence);
    if (empty.why !== "hostname" || target.type !== "endpoints") return [];
    const { service, hostname } = empty;
    const hostnames = target.addresses.flatMap((address) => address.hostname ?? []);
    const set = named(
      evidence.need(list(WORKLOADS.StatefulSet, service.metadata.namespace)),
      hostname.replace(/-\d+$/, ""),
    );
    const podExists = named(selectedPods(service, evidence), hostname) !== undefined;
    return [
      {
        culprit: set ? refOf(set, podExists ? "spec.serviceName" : "spec.replicas") : refOf(service),
        alternatives: present(refOf(service), leg.backend.source ?? leg.call.caller.ref),
        ...deadLeg(leg, `Service ${service.metadata.name} has no pod with the hostname ${hostname}`, evidence),
        evidence: [
          fromKubernetes(
            `the hostnames of its endpoints are ${listOf(hostnames) || "unset"}${set ? `; StatefulSet ${set.metadata.name} has ${plural(set.spec.replicas ?? 1, "replica")}` : ""}`,
          ),
        ],
        help: podExists
          ? `The pod exists, but its subdomain is not ${service.metadata.name}. A StatefulSet must be made anew to change its serviceName.`
          : `${suggestion(hostname, hostnames)}Dial a pod that exists, or scale up.`,
      },
    ];
  },
});

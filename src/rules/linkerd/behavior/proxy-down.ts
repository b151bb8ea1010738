import { readProxy } from "../../../mesh/linkerd/held.js";
import { PROXY_CONTAINER } from "../../../mesh/linkerd/proxy.js";
import { plural } from "../../../support/text.js";
import { defineRule, expand } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { proxyGroups } from "../subjects.js";

const eachProxy = expand(proxyGroups, (group) => group.pods.map((pod) => ({ ...group, pod })));

export const proxyDown = defineRule({
  id: "linkerd/proxy-down",
  axis: "behavior",
  stage: "caller",
  views: ["declared", "held"],
  explains: ["linkerd/pods-unready"],
  page: {
    title: "A pod's proxy keeps crashing",
    cause:
      "The pod's traffic is redirected to a proxy that does not run, so none of it gets through. This rule also reads each sampled proxy, and reports one that cannot be read as an unknown.",
    fix: "Read the last run's log. After OOMKilled, raise `config.linkerd.io/proxy-memory-limit`.",
  },
  subjects: eachProxy,
  check({ pod, owner, role, isServing }, evidence) {
    readProxy(pod, evidence);
    const { reason = "", restartCount = 0 } = pod.status.containers.find(({ name }) => name === PROXY_CONTAINER) ?? {};
    if (!/BackOff|Err|OOMKilled/.test(reason)) return [];
    return [
      {
        culprit: owner,
        effect: role === "server" && isServing ? "later" : "fails",
        seenAs: ["reset"],
        message: `The proxy of pod ${pod.metadata.name} is in ${reason}, so that pod can neither make nor take calls.`,
        evidence: [fromKubernetes(`container ${PROXY_CONTAINER} has had ${plural(restartCount, "restart")}`)],
        help: "Its last run's log says why.",
        kubectl: ["logs", pod.metadata.name, "-c", PROXY_CONTAINER, "--previous"],
      },
    ];
  },
});

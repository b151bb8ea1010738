import { XDS } from "../../../evidence/envoy/resources.js";
import type { Missing } from "../../../evidence/envoy/subscription.js";
import { resourceRef } from "../../../mesh/envoy/config.js";
import type { Draft, RuleInfo } from "../../rule.js";

/** For a name that the user asked for. Where a resource refers to the name, the referrer is to blame. */
export const resourceNotServed: RuleInfo = {
  id: "envoy/resource-not-served",
  axis: "behavior",
  stage: "control-plane",
  views: ["served"],
  page: {
    title: "The server does not send a resource that was asked for by name",
    cause:
      "The xDS server answered for the type, and either said that it has nothing by this name or left it out and sent no more. An Envoy that needs the resource waits for it until its initial_fetch_timeout, and then goes without. This is not an empty resource, which does arrive.",
    fix: "Check the name, and the node: a server gives each node its own resources. Endpoints go by the cluster's eds_cluster_config.service_name where it has one.",
  },
};

const DETAILS: Record<Missing["how"], string> = {
  absent: "says that it has none by this name",
  omitted: "answered without it, and sent no more",
  unanswered: "did not answer",
  "made-up": "sent an empty one, as istiod does for any name, and nothing that it serves refers to this name",
};

export function notServed({ type, name, how }: Missing): Draft {
  return {
    culprit: resourceRef({ type, name }),
    stream: type === "ecds" ? undefined : type,
    effect: "fails",
    message: `This node is served no ${XDS[type].noun} ${name}, so a proxy that asks for it goes without.`,
    evidence: [{ source: `the ${type.toUpperCase()} server`, detail: DETAILS[how] }],
    help: `Check the name and the node. To list those that are in use, run meshdx xds get ${type} without a name.`,
  };
}

import { meshConfigRef } from "../../../mesh/istio/control-plane.js";
import { shortName, withField } from "../../../mesh/kube/refs.js";
import { defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { deniedCalls, refusalBy } from "../security-subjects.js";
import { callAt } from "./wording.js";

export const providerMissing = defineRule({
  id: "istio/provider-missing",
  axis: "policy",
  stage: "server",
  stream: "lds",
  views: ["declared", "held"],
  page: {
    title: "A CUSTOM policy's provider cannot be used, so its calls are denied",
    cause:
      "A CUSTOM policy hands the calls that it matches to an external authorizer from the mesh config's `extensionProviders`. If that provider is not defined, its Service is not known, or one workload has two providers, istiod denies those calls instead. With a good provider the answer is unknown, because meshdx does not ask the authorizer.",
    fix: "Correct `provider.name`, or define that provider.",
  },
  subjects: deniedCalls,
  check(hop, evidence) {
    const { denial, pods, call } = hop;
    if (denial.by !== "provider") return [];
    const { held, fit } = denial;
    const { outcome, common } = refusalBy(hop);
    return [
      {
        ...common,
        culprit: withField(held.ref, "spec.provider.name"),
        alternatives: [meshConfigRef(call.install, "extensionProviders")],
        message: `istiod cannot use provider ${fit?.policy.spec.provider?.name ?? "that is named"} of ${shortName(held.ref)} and denies ${callAt(hop, evidence)} in its place, so ${outcome}.`,
        evidence: [fromProxies(pods, `DENY policy ${held.name} matches`)],
        help: "Check that the mesh config's extensionProviders has that name, that its Service exists, and that this workload has no second provider.",
      },
    ];
  },
});

import { NotChecked } from "../../../evidence/attempt.js";
import { meshConfigOf, meshConfigRef } from "../../../mesh/istio/control-plane.js";
import { actionOf } from "../../../mesh/istio/security/fit.js";
import { refOf, shortName, withField } from "../../../mesh/kube/refs.js";
import { suggestion } from "../../../support/nearest.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes, fromProxies } from "../../wording.js";
import { judging } from "../object-subjects.js";
import { judgedPolicies } from "../policy-object-subjects.js";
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
      "A CUSTOM policy hands the calls that it matches to an external authorizer from the mesh config's `extensionProviders`. If that provider is not defined, its Service is not known, or one workload has two providers, istiod denies those calls instead. With a good provider the answer is unknown, because meshdx does not ask the authorizer. From the objects alone, only the name is looked up, and that takes the right to read the mesh config.",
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
  alone: judging(judgedPolicies, ({ object, vantage }, evidence) => {
    const { provider: { name = "" } = {}, rules = [] } = object.spec;
    if (actionOf(object) !== "CUSTOM" || rules.length === 0) return [];
    const known = meshConfigOf(vantage.install, evidence)?.authorizers;
    if (!known)
      throw new NotChecked(
        "mesh-config",
        "its providers could not be read, so those that CUSTOM policies name were not looked up",
      );
    if (known.includes(name)) return [];
    return [
      {
        culprit: refOf(object, "spec.provider.name"),
        alternatives: [meshConfigRef(vantage.install, "extensionProviders")],
        effect: "fails",
        restsOnAbsence: true,
        message: `The mesh has no authorizer ${name}, so istiod denies the calls that ${shortName(refOf(object))} would hand to it.`,
        evidence: [fromKubernetes(`the mesh config's external authorizers are: ${listOf(known) || "none"}`)],
        help: `${suggestion(name, known)}Correct the name, or add it to the mesh config's extensionProviders.`,
      },
    ];
  }),
});

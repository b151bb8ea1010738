import { profileIntents } from "../../../mesh/linkerd/intent.js";
import { profilesFor, translateProfile } from "../../../mesh/linkerd/profile-declared.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { profileRoutings } from "../subjects.js";
import { intentList, theCall } from "../wording.js";

export const profileOverridden = defineRule({
  id: "linkerd/profile-overridden",
  axis: "behavior",
  stage: "route",
  stream: "get-profile",
  views: ["declared"],
  page: {
    title: "A profile in the caller's namespace hides the Service's own",
    cause:
      "It wins outright, with no merging. That is a finding only where the Service's profile would change this call and the caller's says nothing about it.",
    fix: "Copy the route into the caller's profile, or delete that profile.",
  },
  subjects: profileRoutings,
  check({ call, service, profile, source }, evidence) {
    const [, hidden] = profilesFor(call.install, service.metadata, call.caller.namespace, evidence);
    const own = profileIntents(profile, call);
    const lost = profileIntents(hidden && translateProfile(hidden, call.port).profile, call).filter(
      ({ needsHttp }) => !own.some((intent) => intent.needsHttp === needsHttp),
    );
    if (lost.length === 0) return [];
    return [
      {
        culprit: source,
        alternatives: lost.map(({ ref }) => ref),
        effect: "inert",
        exposesFailure: true,
        message: `The profile in the caller's namespace replaces the Service's own, so ${theCall(call)} goes without ${intentList(lost)}.`,
        evidence: [
          fromKubernetes(
            `namespaces ${call.caller.namespace} and ${service.metadata.namespace} both have a profile of this name`,
          ),
        ],
        help: "Copy what it lacks from the Service's profile, or delete it.",
      },
    ];
  },
});

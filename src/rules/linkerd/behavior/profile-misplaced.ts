import { NotChecked } from "../../../evidence/attempt.js";
import { ALL_NAMESPACES, list } from "../../../evidence/kube-queries.js";
import { PROFILES } from "../../../evidence/linkerd/resources.js";
import { livePods } from "../../../mesh/kube/pods.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { fqdnOf } from "../../../mesh/kube/services.js";
import { profileIntents } from "../../../mesh/linkerd/intent.js";
import { translateProfile } from "../../../mesh/linkerd/profile-declared.js";
import { isMeshed } from "../../../mesh/linkerd/proxy.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { proxiedRoutings } from "../subjects.js";
import { intentList, theCall } from "../wording.js";

export const profileMisplaced = defineRule({
  id: "linkerd/profile-misplaced",
  axis: "behavior",
  stage: "route",
  stream: "get-profile",
  views: ["declared"],
  page: {
    title: "A ServiceProfile is in a namespace where it applies to nobody",
    cause:
      "A profile counts only in the Service's namespace or the caller's. This one has the right name, in a third namespace that has no meshed pod to be its caller. Finding it needs the right to list profiles in all namespaces; without that it is not checked.",
    fix: "Move it to the Service's namespace.",
  },
  subjects: only(
    proxiedRoutings,
    ({ translation }) => translation?.profile !== undefined && !translation.profile.source,
  ),
  check({ call, service }, evidence) {
    const query = list(PROFILES, ALL_NAMESPACES, {
      fieldSelector: `metadata.name=${fqdnOf(service.metadata, call.install.clusterDomain)}`,
    });
    const found = evidence.observe(query);
    if (!found.ok && found.gap === "denied")
      throw new NotChecked(
        "other-namespaces",
        "you cannot list ServiceProfiles everywhere, so one that was put in the wrong namespace would be missed",
      );
    return evidence.need(query).flatMap((profile) => {
      const { namespace } = profile.metadata;
      const intents = profileIntents(translateProfile(profile, call.port).profile, call);
      if (
        intents.length === 0 ||
        [call.caller.namespace, service.metadata.namespace].includes(namespace) ||
        livePods(namespace, evidence).some(isMeshed)
      )
        return [];
      return [
        {
          culprit: refOf(profile, "metadata.namespace"),
          effect: "inert",
          exposesFailure: true,
          message: `This profile is in neither the Service's namespace nor the caller's, so no proxy applies ${intentList(intents)} to ${theCall(call)}.`,
          evidence: [fromKubernetes(`namespace ${namespace} has no meshed pod`)],
          help: `Save it, apply it in namespace ${service.metadata.namespace}, and delete this one.`,
          kubectl: ["get", "serviceprofiles.linkerd.io", profile.metadata.name, "-o", "yaml"],
        },
      ];
    });
  },
});

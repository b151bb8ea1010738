import { attempt, optional } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { ServiceProfile } from "../../../evidence/linkerd/objects.js";
import { namesOf, refOf } from "../../../mesh/kube/refs.js";
import { findService, fqdnOf, parseAuthority, servicesIn } from "../../../mesh/kube/services.js";
import { calledServices } from "../../../mesh/linkerd/counters.js";
import { readProxies } from "../../../mesh/linkerd/held.js";
import { profileIntents } from "../../../mesh/linkerd/intent.js";
import { profilesNear, translateProfile } from "../../../mesh/linkerd/profile-declared.js";
import { isSlipFor } from "../../../support/nearest.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { proxiedRoutings, type ServiceRouting } from "../subjects.js";
import { intentList, theCall } from "../wording.js";

function isMeantFor({ metadata }: ServiceProfile, { call, service }: ServiceRouting, evidence: Evidence): boolean {
  const [first = ""] = metadata.name.split(".");
  const { namespace, name } = service.metadata;
  if (first !== name && !isSlipFor(first, name, namesOf(servicesIn(namespace, evidence)))) return false;
  const other = parseAuthority(metadata.name, call.install.clusterDomain);
  if (!other || other.hostname) return true;
  // A profile may rightly be named for a Service in another namespace, which its own namespace calls.
  const exists = attempt(() => findService(other, evidence));
  if (exists.ok) return exists.value === undefined;
  const called =
    optional(() =>
      readProxies(call.caller.pods, evidence).flatMap(({ metrics }) => calledServices(metrics, call.install)),
    ) ?? [];
  return !called.some((each) => each.namespace === other.namespace && each.name === other.name);
}

export const profileMisnamed = defineRule({
  id: "linkerd/profile-misnamed",
  axis: "behavior",
  stage: "route",
  stream: "get-profile",
  views: ["declared"],
  page: {
    title: "A ServiceProfile is not named for the Service",
    cause:
      "Only its name binds a profile, and it must be exactly `NAME.NAMESPACE.svc.DOMAIN`. This one starts with the Service's name, or a slip of it, would change this call, and names no Service that exists. A user who cannot read the namespace in that name gets the finding unless the caller has called it.",
    fix: "Create the profile under the right name and delete this one.",
  },
  subjects: proxiedRoutings,
  check(routing, evidence) {
    const { call, service, translation } = routing;
    if (profileIntents(translation?.profile, call).length > 0) return [];
    const fqdn = fqdnOf(service.metadata, call.install.clusterDomain);
    return profilesNear(service, call.caller.namespace, evidence).flatMap((profile) => {
      const intents =
        profile.metadata.name === fqdn ? [] : profileIntents(translateProfile(profile, call.port).profile, call);
      if (intents.length === 0 || !isMeantFor(profile, routing, evidence)) return [];
      return [
        {
          culprit: refOf(profile, "metadata.name"),
          effect: "inert",
          exposesFailure: true,
          message: `This profile is not named ${fqdn}, so no proxy applies ${intentList(intents)} to ${theCall(call)}.`,
          evidence: [
            fromKubernetes(`${translation?.profile?.source ? "another" : "no"} profile has the Service's name`),
          ],
          help: `A name cannot be edited: save the profile, apply it as ${fqdn}, and delete this one.`,
          kubectl: ["get", "serviceprofiles.linkerd.io", profile.metadata.name, "-o", "yaml"],
        },
      ];
    });
  },
});

import { attempt, optional } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { ServiceProfile } from "../../../evidence/linkerd/objects.js";
import { PROFILES } from "../../../evidence/linkerd/resources.js";
import { isPublicName } from "../../../mesh/kube/dns.js";
import { named, namesOf, refOf } from "../../../mesh/kube/refs.js";
import { findService, fqdnOf, parseAuthority, servicesIn } from "../../../mesh/kube/services.js";
import { calledServices } from "../../../mesh/linkerd/counters.js";
import { readProxies } from "../../../mesh/linkerd/held.js";
import { profileIntents } from "../../../mesh/linkerd/intent.js";
import { profilesNear, translateProfile } from "../../../mesh/linkerd/profile-declared.js";
import { readProfileName } from "../../../mesh/linkerd/profile-names.js";
import { isSlipFor, nearest } from "../../../support/nearest.js";
import { type Draft, defineRule, eachOf } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { following, linkerdObjects, type Shelved } from "../object-subjects.js";
import { proxiedRoutings, type ServiceRouting } from "../subjects.js";
import { intentList, theCall } from "../wording.js";

function isMeantFor({ metadata }: ServiceProfile, { call, service }: ServiceRouting, evidence: Evidence): boolean {
  const [first = ""] = metadata.name.split(".");
  const { namespace, name } = service.metadata;
  if (first !== name && !isSlipFor(first, name, namesOf(servicesIn(namespace, evidence)))) return false;
  const other = parseAuthority(metadata.name, call.install.clusterDomain);
  // With no call named, api.example.com is another host than the Service api.
  if (!other || other.hostname) return call.origin === "named" || !isPublicName(metadata.name);
  // A profile may rightly be named for a Service in another namespace, which its own namespace calls.
  const exists = attempt(() => findService(other, evidence));
  if (exists.ok) return exists.value === undefined;
  const called =
    optional(() =>
      readProxies(call.caller.pods, evidence).flatMap(({ metrics }) => calledServices(metrics, call.install)),
    ) ?? [];
  return !called.some((each) => each.namespace === other.namespace && each.name === other.name);
}

function renaming(profile: ServiceProfile, fqdn: string): Pick<Draft, "culprit" | "effect" | "help" | "kubectl"> {
  return {
    culprit: refOf(profile, "metadata.name"),
    effect: "inert",
    help: `A name cannot be edited: save the profile, apply it as ${fqdn}, and delete this one.`,
    kubectl: ["get", "serviceprofiles.linkerd.io", profile.metadata.name, "-o", "yaml"],
  };
}

function bindsNothing({ object: profile, install }: Shelved<ServiceProfile>, evidence: Evidence): Draft[] {
  const { namespace: own } = profile.metadata;
  const isLocal = (name: string): boolean => findService({ namespace: own, name }, evidence) !== undefined;
  const read = readProfileName(profile, install, isLocal);
  if (read.type === "outside") return [];
  const { namespace, name } = read.service;
  const message = "This profile's name is that of no Service, so no proxy applies any of it.";
  if (read.type === "malformed") {
    const fqdn = fqdnOf({ namespace: isLocal(name) ? own : namespace, name }, install.clusterDomain);
    const form = `only NAME.NAMESPACE.svc.${install.clusterDomain} binds a profile`;
    return [{ ...renaming(profile, fqdn), message, evidence: [fromKubernetes(form)] }];
  }
  const services = following(profile, () => servicesIn(namespace, evidence));
  if (named(services, name)) return [];
  const closest = nearest(name, namesOf(services));
  const meant = isLocal(name) ? { namespace: own, name } : closest && { namespace, name: closest };
  return [
    {
      ...renaming(profile, meant ? fqdnOf(meant, install.clusterDomain) : ""),
      ...(!meant && { help: "Create the Service, or delete the profile.", kubectl: undefined }),
      restsOnAbsence: true,
      message,
      evidence: [fromKubernetes(`namespace ${namespace} has no Service ${name}`)],
    },
  ];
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
      "Only its name binds a profile, and it must be exactly `NAME.NAMESPACE.svc.DOMAIN`. This one starts with the Service's name, or a slip of it, would change this call, and names no Service that exists. A user who cannot read the namespace in that name gets the finding unless the caller has called it. `check` and `validate` report every profile that is named for no Service, other than one for a host outside the cluster.",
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
          ...renaming(profile, fqdn),
          exposesFailure: true,
          restsOnAbsence: readProfileName(profile, call.install, () => true).type === "service",
          message: `This profile is not named ${fqdn}, so no proxy applies ${intentList(intents)} to ${theCall(call)}.`,
          evidence: [
            fromKubernetes(`${translation?.profile?.source ? "another" : "no"} profile has the Service's name`),
          ],
        },
      ];
    });
  },
  alone: eachOf(linkerdObjects(PROFILES), bindsNothing),
});

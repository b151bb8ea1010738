import { mapTogether, optional, together } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import type { Asker } from "../evidence/linkerd/apis.js";
import { fullName, type ObjectRef, refOf } from "../mesh/kube/refs.js";
import { profileFacts } from "../mesh/linkerd/drift.js";
import { heldOverrides, type Profile, routeMatches } from "../mesh/linkerd/profile.js";
import { profilesFor, type Translation } from "../mesh/linkerd/profile-declared.js";
import { declaredProfile } from "../mesh/linkerd/routing.js";
import { unique } from "../support/collections.js";
import { hostPort } from "../support/ip.js";
import { listOf } from "../support/text.js";
import { type Dial, dialsOf } from "./dials.js";
import { type Discard, discardsOf, remarkOnDiscards } from "./discards.js";
import { type EndpointsSection, endpointsSection } from "./endpoints.js";
import { type Traffic, trafficOf } from "./route-traffic.js";
import type { Setting } from "./setting.js";
import { type Answer, type Expectation, survey } from "./survey.js";
import { profileTopic, type ServedProfile } from "./topics.js";

export interface ProfileView extends ServedProfile {
  discards: Discard[];
  /** The index of the route that -X and --path match; null when only the default route does. */
  matched?: number | null;
}

export interface ProfileSection {
  api: "GetProfile";
  authority: string;
  /** The address in the request. */
  asked: string;
  askedAs: Asker;
  answers: Answer<ProfileView>[];
  declared?: ProfileView;
  /** ServiceProfiles of the same name that lost to the one in the caller's namespace. */
  shadowed: ObjectRef[];
  /** The Get of each override, or of the Service itself. */
  backends: EndpointsSection[];
  traffic?: Traffic;
}

function expectedProfile({ call }: Dial, evidence: Evidence): Expectation<Profile, Translation> | undefined {
  if (!call || ("hostname" in call.destination && call.destination.hostname)) return undefined;
  const declared = declaredProfile(call, call.destination.service, evidence);
  return {
    declared,
    facts: declared.profile && profileFacts(declared.profile),
    factsOf: profileFacts,
    silence: !declared.profile,
  };
}

/** The names that a proxy holding this profile passes to Get. */
export function profileBackends(profile: ServedProfile, port: number): string[] {
  const overrides = heldOverrides(profile).map(({ authority }) => authority);
  return overrides.length > 0 ? overrides : profile.name && !profile.endpoint ? [hostPort(profile.name, port)] : [];
}

export const SILENT_PROFILE = {
  why: "sent nothing, as it does for a ServiceProfile that it cannot translate",
  help: "Look for that in the log of its destination container.",
};

/** Asks GetProfile, and remarks on a stream that hangs. */
export function surveyProfile(dial: Dial, setting: Setting): { answers: Answer<ServedProfile>[]; declared?: Profile } {
  const topic = profileTopic(dial.askedHost, dial.port, dial.asker);
  const { answers, declared } = survey(topic, (evidence) => expectedProfile(dial, evidence), setting);
  const silent = answers.flatMap(({ state, replicas }) => (state === "silent" ? replicas : []));
  if (declared?.flaw) {
    const { object, flaw } = declared;
    const message = `The controller cannot translate ${flaw.field} of ${fullName(refOf(object))}: ${flaw.why}. New streams get nothing, so calls hang.`;
    setting.remarks.problem("discarded", message);
  } else if (silent.length > 0) {
    const why = `GetProfile ${topic.subject} on ${listOf(silent)} ${SILENT_PROFILE.why}`;
    setting.remarks.unknowns.push({ what: `profile ${topic.subject}`, why, help: SILENT_PROFILE.help });
  }
  return { answers, declared: declared?.profile };
}

function profileSection(dial: Dial, setting: Setting): ProfileSection {
  const { inquiry, remarks, evidence } = setting;
  const { call, asker, port } = dial;
  const viewOf = (profile: ServedProfile): ProfileView => {
    const { request } = inquiry;
    const matched = request && (profile.routes.find((route) => routeMatches(route, request))?.index ?? null);
    return { ...profile, discards: discardsOf(profile), matched };
  };
  const { answers, declared } = surveyProfile(dial, setting);
  const served = answers.flatMap(({ value }) => value ?? []);
  const shown = served.length === 0 && declared ? [{ ...declared, name: dial.host }] : served;
  for (const profile of shown) remarkOnDiscards(profile, remarks);
  if (call?.destination.type === "headless" && shown.some(({ source }) => source))
    remarks.notes.push("The Service is headless: a sidecar dials pods, and is never given this profile.");

  const authorities = unique(shown.flatMap((profile) => profileBackends(profile, port)));
  const routeNames = shown.flatMap(({ routes }) => routes.map(({ name }) => name));
  const [backends, traffic] = together(
    () => mapTogether(authorities, (authority) => endpointsSection(authority, asker, setting)),
    () => call && remarks.orUnknown(() => trafficOf(call, routeNames, setting)),
  );
  const rivals =
    call && optional(() => profilesFor(call.install, call.destination.service.metadata, asker.namespace, evidence));
  return {
    api: "GetProfile",
    authority: hostPort(dial.host, port),
    asked: hostPort(dial.askedHost, port),
    askedAs: asker,
    answers: answers.map((answer) => ({ ...answer, value: answer.value && viewOf(answer.value) })),
    declared: declared && viewOf(declared),
    shadowed: rivals?.slice(1).map((rival) => refOf(rival)) ?? [],
    backends,
    traffic,
  };
}

export function profileSections(setting: Setting): ProfileSection[] {
  return mapTogether(dialsOf(setting), (dial) => profileSection(dial, setting));
}

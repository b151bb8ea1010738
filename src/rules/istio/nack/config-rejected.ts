import { flatMapTogether, mapTogether, together } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { alsoAffected } from "../../../mesh/istio/nack/affected.js";
import { harmOf, keepsUnready } from "../../../mesh/istio/nack/harm.js";
import { wantedIn } from "../../../mesh/istio/nack/named.js";
import type { Scene } from "../../../mesh/istio/nack/scene.js";
import { heldDump } from "../../../mesh/istio/nack/signs.js";
import { stuckBehind } from "../../../mesh/istio/nack/stuck.js";
import { awaitedBy } from "../../../mesh/istio/nack/unheld.js";
import { proxyId } from "../../../mesh/istio/proxy.js";
import { fullName } from "../../../mesh/kube/refs.js";
import { workloadLabel } from "../../../mesh/kube/workloads.js";
import { unique, uniqueBy } from "../../../support/collections.js";
import { formatRelative } from "../../../support/duration.js";
import { listOf } from "../../../support/text.js";
import { type Draft, defineRule } from "../../rule.js";
import { fromKubernetes, fromProxies, present } from "../../wording.js";
import { WITNESSES } from "../sync-subjects.js";
import { attribution } from "./attribution.js";
import { causes, type Sighting } from "./causes.js";
import { isRestartSafe, livingOn, restartAdvice, whatIsRefused } from "./consequences.js";
import { predictions } from "./predictions.js";

type Sightings = readonly [Sighting, ...Sighting[]];

const LONGEST_QUOTE = 600;

function namesIn({ scene, complaint, blame }: Sighting): string[] {
  const { rejection, signs, offers } = scene;
  const { type } = rejection;
  const awaited =
    type === "sds" || type === "ecds" ? wantedIn(scene) : type === "rds" ? awaitedBy(type, heldDump(signs)) : [];
  const guesses = [
    complaint.names,
    (blame.fault?.places ?? []).map(({ resource }) => resource.name),
    offers.map(({ resource }) => resource.name),
    awaited,
  ];
  return unique(guesses.find((names) => names.length > 0) ?? []);
}

/** A breach of a constraint in a resource's own fields is met while the response is decoded. */
const losesResponse = ({ only, rejection: { text = "" } }: Scene): boolean =>
  only.length === 0 && /^goo\.gle\/debug|^Proto constraint|^duplicate (name|cluster|listener)/.test(text);

function quotation({ scene, complaint }: Sighting): string | undefined {
  const { text } = scene.rejection;
  if (text === undefined) return undefined;
  const isLong = text.length > LONGEST_QUOTE;
  const said = (isLong ? complaint.reason : text).replace(/\s+/g, " ").trim();
  const words = said === "" ? "its reason was cut off" : said.slice(0, LONGEST_QUOTE);
  return `Envoy says: ${words}${isLong ? " (-o json has the whole text)" : ""}`;
}

function scopesOf(sightings: Sightings, evidence: Evidence): string[] {
  return flatMapTogether(sightings, ({ end, scene }) => {
    const { hops, branches } = harmOf(end, scene, evidence);
    // A scope inside a step's takes that step's own findings, and none of the steps that follow it.
    return [...[end, ...hops].map(({ scope }) => `${scope}rejected/`), ...branches.map(({ scope }) => scope)];
  });
}

function draftOf(sightings: Sightings, evidence: Evidence): Draft {
  // A pod that is down says more of what is at stake than one that lives on.
  const lead = sightings.find(({ scene }) => keepsUnready(scene)) ?? sightings[0];
  const { scene, complaint, blame } = lead;
  const { type, text, seen, since, isForgotten } = scene.rejection;
  const pods = unique(sightings.map((each) => each.scene.signs.pod));
  const [others, stuck, scopes] = together(
    () => alsoAffected(complaint.reason, scene, pods, evidence),
    () => mapTogether(sightings, (each) => stuckBehind(each.blame, each.scene, evidence)),
    () => scopesOf(sightings, evidence),
  );
  const proxies = unique([...pods.map(proxyId), ...others]).sort();
  const names = unique(sightings.flatMap((each) => (each.scene.rejection.type === type ? namesIn(each) : [])));
  const owners = unique(sightings.map(({ end }) => workloadLabel(end.owner)));
  const { line, help, ...blamed } = attribution(lead);
  const [certain = [], likely = []] = (["certain", "likely"] as const).map((kind) =>
    uniqueBy(
      stuck.flatMap((each) => each[kind]),
      fullName,
    ),
  );
  const isOne = (each: Sighting): boolean => livingOn(each.scene, names) === livingOn(scene, names);
  const some = sightings.every(isOne)
    ? ""
    : `, in ${listOf(unique(sightings.filter(isOne).map((each) => each.scene.signs.pod.metadata.name)), 2)},`;
  const quote = quotation(lead);
  return {
    ...blamed,
    effect: "rejected",
    scopes: [...scopes, ...certain.map(({ name }) => `unused ${name}`)],
    message: `${owners.length > 1 ? "Each" : "The"} proxy of ${listOf(owners)} rejects ${whatIsRefused(scene, names, losesResponse(scene))}, and${some} ${livingOn(scene, names)}.`,
    stream: type === "ecds" ? "lds" : type,
    rejection: {
      text,
      resources: names,
      loses: losesResponse(scene) ? "response" : "resource",
      proxies,
      restartSafe: isRestartSafe(scene),
    },
    evidence: present(
      quote === undefined ? undefined : fromProxies(pods, quote),
      fromProxies(
        [scene.signs.pod],
        `it still stands: ${seen}${since ? `; first logged ${formatRelative(Math.min(-1, since - evidence.now))}` : ""}`,
      ),
      isForgotten
        ? {
            source: "istiod",
            detail: `lists it as in step for ${type.toUpperCase()}, since a later ACK made it forget the rejection`,
          }
        : undefined,
      blame.suspects.length > 0 || blame.fault === undefined
        ? line
        : { ...line, detail: `${blame.fault.problem}; ${line.detail}` },
      proxies.length > pods.length
        ? { source: "proxies", detail: `${proxies.length} reject it: ${listOf(proxies, 6)}` }
        : undefined,
      certain.length > 0
        ? fromKubernetes(`stuck behind it, and not in effect: ${listOf(certain.map(fullName), 8)}`)
        : undefined,
      likely.length > 0
        ? fromKubernetes(`changed since, and likely stuck behind it: ${listOf(likely.map(fullName), 8)}`)
        : undefined,
    ),
    help: `${help} ${restartAdvice([scene, ...sightings.map((each) => each.scene)])}`,
  };
}

export const configRejected = defineRule({
  id: "istio/config-rejected",
  axis: "nack",
  stage: "control-plane",
  views: ["declared", "served", "held"],
  explains: [
    ...WITNESSES,
    "istio/service-empty",
    "istio/virtual-service-unused",
    "istio/proxy-stale",
    "istio/endpoints-stale",
    "istio/policy-stale",
    "istio/handshake-failed",
    "istio/proxy-unconfigured",
    "istio/proxy-down",
    "istio/config-warming",
    "istio/gateway-secret-missing",
  ],
  page: {
    title: "A proxy at one end of the call, or a gateway on its way, rejects its config",
    cause:
      "Envoy answered a push with a NACK. It keeps what it last accepted, so calls may work while every later change to the same resource waits. The rejection is read from the proxy's dump, counters and log, and from istiod's sync state and log. istiod forgets one at the next ACK of its type and a log keeps a mended one, so a logged rejection counts only if the proxy still differs from what is served, has accepted nothing since, still has the refused cluster warming, or still lacks a patch that has not been edited since. The object behind it is the patch that wrote the faulty field or, failing that, the patch or object that has what the text speaks of. Without rights on istiod, a rejected cluster that istiod has forgotten is found only if the object behind it can be read. For objects that are about to be applied, a rejection is predicted: from the linter's verdict on an EnvoyFilter's values and on a selected proxy's config with the patches laid over it, and for a bad % command in a header, an oversized `minimumRingSize`, and a partial wildcard in a TLS ServiceEntry.",
    fix: "Correct the field that the finding names. Do not restart first: under a rejected listener or cluster a new pod never becomes ready, and under a rejected route table it turns ready and answers 404.",
  },
  subjects: causes,
  check: ({ sightings: [first, ...rest] }, evidence) => (first ? [draftOf([first, ...rest], evidence)] : []),
  alone: predictions,
});

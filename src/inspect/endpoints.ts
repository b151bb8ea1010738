import { mapTogether, optional } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import type { Asker } from "../evidence/linkerd/apis.js";
import { EXCLUSION_TEXT, type Exclusion, type SliceAddress, sliceAddresses } from "../mesh/kube/endpoints.js";
import { findPod, whyUnready } from "../mesh/kube/pods.js";
import { findService, parseAuthority } from "../mesh/kube/services.js";
import type { ServedEndpoint } from "../mesh/linkerd/endpoints-served.js";
import type { Install } from "../mesh/linkerd/install.js";
import { refuseMulticluster } from "../mesh/linkerd/legs.js";
import { compareText, groupBy, unique } from "../support/collections.js";
import { hostPort } from "../support/ip.js";
import { listOf } from "../support/text.js";
import { dialsOf } from "./dials.js";
import type { Setting } from "./setting.js";
import { type Answer, type Expectation, survey } from "./survey.js";
import { getTopic } from "./topics.js";

/** An address that a replica serves or an EndpointSlice holds. */
export interface EndpointRow extends Partial<ServedEndpoint> {
  address: string;
  pod?: string;
  zone?: string;
  servedBy: string[];
  /** What the EndpointSlices say of it for this caller; absent when they were not read. */
  slice?: "ready" | "absent" | Exclusion;
  /** Why the slices keep it from this caller. */
  leftOut?: string;
}

export interface EndpointsSection {
  api: "Get";
  authority: string;
  askedAs: Asker;
  answers: Omit<Answer<never>, "value">[];
  endpoints: EndpointRow[];
}

const podOf = ({ target }: SliceAddress): string | undefined => (target?.kind === "Pod" ? target.name : undefined);
const factOf = (address: string, pod: string | undefined): string => (pod ? `${address} (pod ${pod})` : address);

export function expectedEndpoints(
  authority: string,
  { node }: Asker,
  install: Install | undefined,
  evidence: Evidence,
): Expectation<ServedEndpoint[], SliceAddress[]> | undefined {
  const address = install && parseAuthority(authority, install.clusterDomain);
  if (!address) return undefined;
  const service = findService(address, evidence);
  if (service) refuseMulticluster(service);
  const declared = service ? sliceAddresses({ ...address, service, node, ipv6: install.ipv6 }, evidence) : [];
  const usable = declared.filter(({ excluded }) => !excluded);
  return {
    declared,
    facts: usable.map((each) => factOf(each.address, podOf(each))),
    factsOf: (served) => served.map(({ address, labels }) => factOf(address, labels.pod)),
    silence: service !== undefined && usable.length === 0,
  };
}

function whyLeftOut(slice: SliceAddress, evidence: Evidence): string | undefined {
  const { excluded, target, forZones } = slice;
  if (excluded === "zone") return `${EXCLUSION_TEXT.zone} (${forZones.join(", ")})`;
  if (excluded !== "not-ready") return excluded && EXCLUSION_TEXT[excluded];
  const [namespace, name] = [target?.namespace, podOf(slice)];
  const pod = namespace && name ? optional(() => findPod(namespace, name, evidence)) : undefined;
  return pod ? `${EXCLUSION_TEXT[excluded]}: ${whyUnready(pod)}` : EXCLUSION_TEXT[excluded];
}

function rowsOf(
  answers: readonly Answer<ServedEndpoint[]>[],
  declared: readonly SliceAddress[] | undefined,
  evidence: Evidence,
): EndpointRow[] {
  const given = answers.flatMap(({ value = [], replicas }) => value.map((endpoint) => ({ endpoint, replicas })));
  const served = groupBy(given, ({ endpoint }) => endpoint.address);
  const slices = new Map(declared?.map((slice) => [slice.address, slice]));
  return unique([...served.keys(), ...slices.keys()])
    .sort(compareText)
    .map((address) => {
      const [offers, slice] = [served.get(address), slices.get(address)];
      const endpoint = offers?.[0].endpoint;
      return {
        address,
        pod: endpoint?.labels.pod ?? (slice && podOf(slice)),
        zone: endpoint?.labels.zone || slice?.zone,
        ...endpoint,
        servedBy: offers?.flatMap(({ replicas }) => replicas) ?? [],
        slice: declared && (slice ? (slice.excluded ?? "ready") : "absent"),
        leftOut: slice && whyLeftOut(slice, evidence),
      };
    });
}

export const UNBACKED_SILENCE = {
  why: "sent nothing, which since Linkerd 2.17 is also how an empty set looks",
  help: "Compare with the Service's EndpointSlices.",
};

export function endpointsSection(authority: string, asker: Asker, setting: Setting): EndpointsSection {
  const { remarks, install } = setting;

  const { answers, declared, evidence } = survey(
    getTopic(authority, asker),
    (sample) => expectedEndpoints(authority, asker, install, sample),
    setting,
  );
  const endpoints = rowsOf(answers, declared, evidence);
  const reasons = unique(endpoints.flatMap(({ leftOut }) => leftOut ?? []));
  const because = reasons.length > 0 ? `Every address is left out: ${listOf(reasons)}.` : undefined;
  for (const { state, value = [], replicas, differences } of answers) {
    if (state === "unknown" || state === "ended" || value.length > 0) continue;
    if (state === "silent" && !declared) {
      const why = `Get ${authority} on ${listOf(replicas)} ${UNBACKED_SILENCE.why}`;
      remarks.unknowns.push({ what: `endpoints ${authority}`, why, help: UNBACKED_SILENCE.help });
    } else if (differences.length === 0) {
      const help = declared?.length === 0 ? "Its EndpointSlices are empty: check its selector and its pods." : because;
      remarks.problem("no-endpoints", `${authority} has no endpoints.`, help);
    }
  }
  return { api: "Get", authority, askedAs: asker, answers: answers.map(({ value: _, ...rest }) => rest), endpoints };
}

export function endpointsSections(setting: Setting): EndpointsSection[] {
  return mapTogether(dialsOf(setting), ({ host, port, asker }) =>
    endpointsSection(hostPort(host, port), asker, setting),
  );
}

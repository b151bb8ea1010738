import type { Evidence } from "../../evidence/evidence.js";
import type { Service } from "../../evidence/kube-objects.js";
import {
  destinationGet,
  destinationProfile,
  inboundPolicy,
  outboundPolicy,
  type Stream,
} from "../../evidence/linkerd/apis.js";
import type { Query } from "../../evidence/query.js";
import { foldUpdates } from "../../mesh/linkerd/endpoints-served.js";
import { readInboundPolicy } from "../../mesh/linkerd/inbound-served.js";
import type { ServicePortView } from "../../mesh/linkerd/outbound-declared.js";
import { readOutboundPolicy } from "../../mesh/linkerd/outbound-served.js";
import { readProfile } from "../../mesh/linkerd/profile-served.js";
import { groupBy, unique } from "../../support/collections.js";
import { splitHostPort } from "../../support/ip.js";
import type { Answers } from "../content/linkerd.js";

const STREAM_KEY = /^grpc \S+ (\w+\.\w+) (\S+)(?: \{"ns":"([^"]*)".*\})?$/;

const NOWHERE = { namespace: "", pod: "", port: 0 };
/** Each lends its decoder to the entries of its method. */
const DECODERS = {
  get: destinationGet(NOWHERE, "", NOWHERE),
  profile: destinationProfile(NOWHERE, "", NOWHERE),
  outbound: outboundPolicy(NOWHERE, "", 0, NOWHERE),
  inbound: inboundPolicy(NOWHERE, NOWHERE),
};

/** The first sample of every Linkerd stream in a recording, whichever replica and pod it was asked of and as. */
export function recordedAnswers(
  keys: Iterable<string>,
  evidence: Evidence,
): Answers & { has(service: Service): boolean } {
  const streams = [...keys].flatMap((key) => {
    const [, method, subject = "", caller = ""] = STREAM_KEY.exec(key) ?? [];
    const { host, port } = splitHostPort(subject);
    return method ? [{ key, method, host: host.replace(/^([^.]+\.[^.]+)\.svc\..*/, "$1"), port, caller }] : [];
  });
  const byHost = groupBy(streams, ({ host }) => host);
  const about = ({ metadata, spec }: Service): typeof streams =>
    [`${metadata.name}.${metadata.namespace}`, spec.clusterIP ?? ""].flatMap((host) => byHost.get(host) ?? []);
  const framesOf = <F>(found: typeof streams, method: string, decoder: Query<Stream<F>>): F[][] =>
    found
      .filter((stream) => stream.method === method)
      .map(({ key }) => evidence.maybe({ ...decoder, key })?.frames ?? [])
      .filter((frames) => frames.length > 0);
  const on = ({ service, port }: ServicePortView): typeof streams =>
    about(service).filter((each) => each.port === port);
  const from = (view: ServicePortView): typeof streams =>
    on(view).filter(({ caller }) => caller === view.callerNamespace);
  const last = <F>(all: F[][]): F[] => all.flatMap((frames) => frames.slice(-1));
  return {
    has: (service) => about(service).length > 0,
    callers: (service) => unique(about(service).map(({ caller }) => caller)),
    profile: (view) => last(framesOf(from(view), "Destination.GetProfile", DECODERS.profile)).map(readProfile),
    outbound: (view) => last(framesOf(from(view), "OutboundPolicies.Get", DECODERS.outbound)).map(readOutboundPolicy),
    endpoints: (view) => framesOf(on(view), "Destination.Get", DECODERS.get).map(foldUpdates),
    inbound({ pod: { metadata }, port }) {
      const found = (byHost.get(`${metadata.namespace}/${metadata.name}`) ?? []).filter((each) => each.port === port);
      return last(framesOf(found, "InboundServerPolicies.GetPort", DECODERS.inbound)).map((frame) =>
        readInboundPolicy(frame, metadata.namespace),
      );
    },
  };
}

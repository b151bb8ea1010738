import type { X509Certificate } from "node:crypto";
import { servedChain } from "../../evidence/admission/webhooks.js";
import { attempt, MissingEvidence, mapTogether, NotChecked, type Obstacle, together } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Service } from "../../evidence/kube-objects.js";
import { list, SERVICES, SLICES } from "../../evidence/kube-queries.js";
import type { PodPort } from "../../evidence/query.js";
import { uniqueBy } from "../../support/collections.js";
import { Unmodelled } from "../../support/errors.js";
import { certificatesIn } from "../certificates.js";
import { type SliceAddress, sliceAddresses } from "../kube/endpoints.js";
import { named } from "../kube/refs.js";
import { servicePort } from "../kube/services.js";
import { type Flaw, flawOf } from "./certificate.js";
import { again, hostOf, needUnlessDenied, type Webhook } from "./webhooks.js";

export interface Trouble {
  why: "no-service" | "no-port" | "no-endpoints" | "mute" | "refused" | Flaw;
  /** Absent where it is the whole webhook's. */
  pod?: string;
  detail: string;
}

/** Whether the API server could call a webhook, as far as a port-forward shows. */
export interface Health {
  troubles: Trouble[];
  service?: Service;
  replicaCount: number;
  /** The replicas whose certificate passes. */
  sound: { peer: PodPort; leaf: X509Certificate }[];
  /** What hid some replica, or all. */
  obstacles: Obstacle[];
}

const MOST_LOOKS = 3;
const NOTHING: Health = { troubles: [], replicaCount: 0, sound: [], obstacles: [] };

function askReplica(
  webhook: Webhook,
  peer: PodPort,
  host: string,
  evidence: Evidence,
): Trouble | Health["sound"][number] {
  const query = servedChain(peer, host);
  const answer = evidence.observe(query);
  if (answer.ok) {
    const [leaf, ...others] = certificatesIn(answer.value);
    if (!leaf) throw new Unmodelled(query.what, "it served no certificate", "Check that pod's log.");
    const found = flawOf(webhook, [leaf, ...others], host, evidence.now);
    return found ? { why: found.flaw, pod: peer.pod, detail: found.detail } : { peer, leaf };
  }
  if (answer.gap === "denied")
    throw new NotChecked(
      `webhooks in ${peer.namespace}`,
      "you may not port-forward there, so their certificates are not seen",
    );
  // A port-forward lands on loopback and has no client certificate. The meshes' validators ask for neither more nor less.
  if (!webhook.validator && answer.peer === "refused")
    throw new NotChecked(`webhook ${webhook.name}`, `a port-forward cannot judge it: ${answer.detail}`);
  if (answer.peer) return { why: answer.peer, pod: peer.pod, detail: answer.detail };
  throw new MissingEvidence(query.what, answer);
}

function peerAt({ target, port }: SliceAddress, namespace: string): PodPort[] {
  return target?.kind === "Pod" && target.name && port
    ? [{ namespace: target.namespace ?? namespace, pod: target.name, port }]
    : [];
}

function look(webhook: Webhook, evidence: Evidence): Health {
  const outside = (): NotChecked =>
    new NotChecked(`webhook ${webhook.name}`, "it is not served by pods of this cluster");
  if (!webhook.service) throw outside();
  const { namespace, name, port } = webhook.service;
  const denied = new NotChecked(
    `webhooks in ${namespace}`,
    "you have no rights in that namespace, so their health is not seen",
  );
  const [services] = together(
    () => needUnlessDenied(list(SERVICES, namespace), denied, evidence),
    () => needUnlessDenied(list(SLICES, namespace), denied, evidence),
  );
  const service = named(services, name);
  const broken = (why: Trouble["why"], detail: string): Health => ({
    ...NOTHING,
    service,
    troubles: [{ why, detail }],
  });
  if (!service) return broken("no-service", `Service ${namespace}/${name} does not exist`);
  if (service.spec.type === "ExternalName") throw outside();
  if (!servicePort(service, port)) return broken("no-port", `Service ${namespace}/${name} has no port ${port}`);
  const addresses = sliceAddresses({ service, port, viaKubeProxy: true, ipv6: false }, evidence);
  // Which family or node the API server has is not known, so an endpoint that some caller would get counts.
  const ready = addresses.filter(
    ({ excluded }) => !excluded || !["not-ready", "terminating", "port"].includes(excluded),
  );
  if (ready.length === 0) {
    const others = addresses.length > 0 ? ` among its ${addresses.length}` : "";
    return broken("no-endpoints", `Service ${namespace}/${name} has no ready endpoint for port ${port}${others}`);
  }
  const peers = uniqueBy(
    ready.flatMap((address) => peerAt(address, namespace)),
    ({ pod }) => pod,
  );
  if (peers.length === 0) throw outside();
  const host = hostOf(webhook.service);
  const answers = mapTogether(peers, (peer) => attempt(() => askReplica(webhook, peer, host, evidence)));
  const values = answers.flatMap((answer) => (answer.ok ? [answer.value] : []));
  return {
    service,
    replicaCount: peers.length,
    troubles: values.filter((value) => "why" in value),
    sound: values.filter((value) => "leaf" in value),
    obstacles: answers.flatMap((answer) => (answer.ok ? [] : [answer.obstacle])),
  };
}

function tryLook(webhook: Webhook, evidence: Evidence): Health {
  const result = attempt(() => {
    const current = again(webhook, evidence);
    return current ? look(current, evidence) : NOTHING;
  });
  return result.ok ? result.value : { ...NOTHING, obstacles: [result.obstacle] };
}

const gapsIn = ({ obstacles }: Health): Obstacle[] => obstacles.filter((obstacle) => !(obstacle instanceof NotChecked));
const isUnrecorded = (obstacle: Obstacle): boolean =>
  obstacle instanceof MissingEvidence && obstacle.gap.gap === "not-collected";

/**
 * A trouble counts once two looks in a row show it in the same place. So a replica that is being replaced raises
 * nothing, and nor does a caBundle that istiod is about to fill in.
 */
export const healthOf = derived((webhook: Webhook, evidence): Health => {
  if (webhook.isAssumed) return NOTHING;
  let [sample, last] = [evidence, tryLook(webhook, evidence)];
  for (let looks = 1; last.troubles.length + gapsIn(last).length > 0; looks++) {
    const before = last;
    const unsettled = before.troubles.map(
      ({ detail }) => new Unmodelled(`webhook ${webhook.name}`, `one look showed that ${detail}`, "Try again."),
    );
    const open = { ...before, troubles: [], obstacles: [...before.obstacles, ...unsettled] };
    if (looks === MOST_LOOKS) return open;
    sample = sample.later();
    last = tryLook(webhook, sample);
    if (last.obstacles.some(isUnrecorded)) return open;
    const troubles = last.troubles.filter(({ why, pod }) =>
      before.troubles.some((old) => old.why === why && old.pod === pod),
    );
    const isStillHidden = gapsIn(last).some(({ what }) => gapsIn(before).some((old) => old.what === what));
    if (troubles.length > 0 || isStillHidden) return { ...last, troubles };
  }
  return last;
});

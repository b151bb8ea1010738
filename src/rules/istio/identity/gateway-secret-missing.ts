import { optional } from "../../../evidence/attempt.js";
import { referencesOf } from "../../../evidence/envoy/references.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { configOf } from "../../../mesh/envoy/config.js";
import type { Ending } from "../../../mesh/envoy/trace/types.js";
import { countedAt, totalOf } from "../../../mesh/istio/counters.js";
import { namespaceOf } from "../../../mesh/istio/declared.js";
import { passageOf } from "../../../mesh/istio/gateway/passage.js";
import { CA_SUFFIX, listenerFault, type Server, secretsOf } from "../../../mesh/istio/gateway/servers.js";
import { dumpOf, type Hop } from "../../../mesh/istio/hops.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { plural } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes, fromProxies } from "../../wording.js";
import {
  describeServer,
  entries,
  fromStatus,
  GATEWAY_SYMPTOMS,
  type GatewayFault,
  gatewayFinding,
  nameAt,
  type PassageAt,
  SEEN_AS_CLOSED,
} from "../gateway-subjects.js";
import { ownerOf } from "../wording.js";

const ENDINGS: Ending["why"][] = ["secret-missing", "no-listener", "no-chain"];

/** The server's secret that the gateway has asked for and does not hold. While one is awaited, so is the whole listener. */
function awaited(server: Server, pod: Pod, evidence: Evidence): string | undefined {
  const dump = dumpOf(pod, evidence);
  const asked = [...dump.resources, ...dump.warming].flatMap((resource) =>
    resource.type === "lds" ? referencesOf(resource) : [],
  );
  return secretsOf(server)
    .flatMap(({ resource }) => [resource, `${resource}${CA_SUFFIX}`])
    .find((name) => asked.some((each) => each.name === name) && !configOf(dump).find("sds", name));
}

function held({ entry }: PassageAt, server: Server, hop: Hop, evidence: Evidence): GatewayFault | undefined {
  const { gateway } = server;
  const status = listenerFault(server, "ResolvedRefs");
  const lacking = awaited(server, hop.pod, evidence);
  const credentials = secretsOf(server);
  const credential = credentials.find(({ resource }) => lacking?.startsWith(resource)) ?? (status && credentials[0]);
  // A listener that has opened without its secret has already waited for it in vain.
  const isSettled = status !== undefined || hop.trace.ending?.why === "secret-missing";
  if (!credential || !(isSettled || awaited(server, hop.pod, evidence.later()))) return undefined;
  const { name, namespace = namespaceOf(hop.pod), field } = credential;
  const parts = { culprit: refOf(gateway, field), alternatives: [{ kind: "Secret", namespace, name }] };
  if (status)
    return {
      ...parts,
      cause: `${nameAt(gateway, entry)} cannot use Secret ${namespace}/${name}`,
      evidence: fromStatus(status),
      help:
        status.reason === "RefNotPermitted"
          ? `Create a ReferenceGrant in ${namespace}, from Gateways in ${namespaceOf(gateway)} to that Secret.`
          : `Correct the name, or create a TLS Secret ${name} in ${namespace}.`,
    };
  const isCa = lacking?.endsWith(CA_SUFFIX) && lacking !== credential.resource;
  const misplaced =
    namespace === namespaceOf(gateway)
      ? ""
      : ` A gateway reads Secrets from its pods' namespace, and not from ${namespaceOf(gateway)}.`;
  return {
    ...parts,
    cause: isCa
      ? `The gateway has not been given the CA that ${nameAt(gateway, entry)} checks clients against`
      : `The gateway has not been given Secret ${namespace}/${name}, which ${nameAt(gateway, entry)} names`,
    evidence: [fromProxies(hop.pods, `has asked for secret ${lacking}, and has not been given it`)],
    help: isCa
      ? `Add ca.crt to Secret ${namespace}/${name}, or create ${name}${CA_SUFFIX} beside it.`
      : `Check that ${namespace} has a valid TLS Secret ${name}, and that the gateway's ServiceAccount may read Secrets there.${misplaced}`,
  };
}

function suspected({ entry, site }: PassageAt, server: Server, evidence: Evidence): GatewayFault | undefined {
  const { gateway } = server;
  const [credential] = secretsOf(server);
  if (!credential || site.namespace === namespaceOf(gateway)) return undefined;
  const home = site.namespace ?? "the namespace of the gateway's pods";
  const counted = entry.unread?.branch && countedAt(entry.unread.branch);
  const accepted =
    counted && optional(() => totalOf(counted, "cx_total", evidence) - totalOf(counted, "cx_connect_fail", evidence));
  return {
    culprit: refOf(gateway, credential.field),
    alternatives: [{ kind: "Secret", namespace: site.namespace, name: credential.name }],
    cause: `Secret ${credential.name} of ${nameAt(gateway, entry)} has to be in ${home} and may be missing there`,
    signs: SEEN_AS_CLOSED.filter((sign) => sign === "reset" || entry.unread?.branch?.hop?.trace.isHttp),
    evidence: [
      fromKubernetes(`the server for this handshake is ${describeServer(server)}, in ${namespaceOf(gateway)}`),
      ...(counted && accepted
        ? [fromProxies(counted.pods, `the gateway has accepted ${plural(accepted, "connection")}`)]
        : []),
    ],
    help: `A gateway reads Secrets from its pods' namespace, and not from its Gateway's. Have ${credential.name} created in ${home}.`,
  };
}

export const gatewaySecretMissing = defineRule({
  id: "istio/gateway-secret-missing",
  axis: "identity",
  stage: "route",
  stream: "sds",
  views: ["declared", "held"],
  explains: [...GATEWAY_SYMPTOMS, "istio/config-warming", "istio/proxy-stale"],
  page: {
    title: "The gateway does not have the certificate that its server names",
    cause:
      "`credentialName` is looked up in the namespace of the gateway's pods, not the Gateway's. If that Secret is missing, malformed or closed to the gateway's ServiceAccount, or a MUTUAL server has no CA, the listener waits and then resets every handshake. A Gateway API listener whose `certificateRefs` do not resolve is not opened. meshdx reads no Secret: it sees only that the proxy lacks it. For a gateway that you may not read this is a suspicion, which `--status reset` makes a finding.",
    fix: "Create the Secret in the namespace of the gateway's pods, or correct its name.",
  },
  subjects: only(
    entries,
    ({ hop, sent }) => sent.tls.length > 0 && (!hop || ENDINGS.some((why) => why === hop.trace.ending?.why)),
  ),
  check(entry, evidence) {
    const passage = { ...passageOf(entry, evidence), scope: entry.scope, entry };
    const { hop } = entry;
    const server = passage.site.handshaker;
    const fault = !server
      ? undefined
      : hop
        ? held(passage, server, hop, evidence)
        : passage.outcome === "routed"
          ? suspected(passage, server, evidence)
          : undefined;
    if (fault) return gatewayFinding(entry, fault);
    if (hop?.trace.ending?.why !== "secret-missing" || (server && secretsOf(server).length > 0)) return [];
    return gatewayFinding(entry, {
      culprit: server ? refOf(server.gateway, `${server.field}.tls`) : ownerOf(hop, evidence),
      cause: "The gateway has no certificate for this server",
      evidence: [],
      help: "Check that the files which the server names are mounted in the gateway's pods.",
    });
  },
});

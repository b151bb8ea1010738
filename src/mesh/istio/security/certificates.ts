import type { X509Certificate } from "node:crypto";
import type { Dump } from "../../../evidence/envoy/dump.js";
import type { Messages } from "../../../evidence/envoy/messages.js";
import { derived, type Evidence } from "../../../evidence/evidence.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { certificatesIn } from "../../certificates.js";
import { configOf } from "../../envoy/config.js";
import { dumpOf } from "../hops.js";
import { principalOf } from "../proxy.js";

/** The names under which a proxy gets its own certificate, and the roots that it trusts, from its agent. */
export const WORKLOAD_SECRET = "default";
export const ROOT_SECRET = "ROOTCA";

/** Each is empty where the proxy does not hold that secret. */
export interface Credentials {
  /** The proxy's own certificate first. */
  chain: X509Certificate[];
  roots: X509Certificate[];
}

export function certificatesOf({
  inline_bytes = "",
  inline_string,
}: Messages["envoy.config.core.v3.DataSource"] = {}): X509Certificate[] {
  return certificatesIn(inline_string ?? atob(inline_bytes));
}

const credentialsIn = derived((dump: Dump): Credentials => {
  const config = configOf(dump);
  return {
    chain: certificatesOf(config.find("sds", WORKLOAD_SECRET)?.body.tls_certificate?.certificate_chain),
    roots: certificatesOf(config.find("sds", ROOT_SECRET)?.body.validation_context?.trusted_ca),
  };
});

export const credentialsOf = (pod: Pod, evidence: Evidence): Credentials =>
  credentialsIn(dumpOf(pod, evidence), evidence);

/** The name in the certificate that the pod's proxy holds or, without one, the name that it would ask for. */
export function identityOf(pod: Pod, evidence: Evidence): string {
  const [own] = credentialsOf(pod, evidence).chain;
  return /URI:(spiffe:[^\s,]+)/.exec(own?.subjectAltName ?? "")?.[1] ?? principalOf(pod);
}

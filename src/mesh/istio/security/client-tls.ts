import type { Evidence } from "../../../evidence/evidence.js";
import type { TrafficPolicy } from "../../../evidence/istio/objects.js";
import { DESTINATION_RULES } from "../../../evidence/istio/resources.js";
import { list } from "../../../evidence/kube-queries.js";
import { type ObjectRef, withField } from "../../kube/refs.js";
import { isDenied } from "../declared.js";
import { policySetting } from "../destination-rules.js";
import { isMutual, type Link } from "../links.js";
import { markOf } from "../origin.js";

/** The label by which istiod's automatic mTLS tells a pod with a proxy from one without. */
export const TLS_MODE_LABEL = "security.istio.io/tlsMode";

export interface ClientTls {
  ref: ObjectRef;
  mode: string;
  /** Absent for a rule that may not be read. */
  settings?: TrafficPolicy["tls"];
}

/** The DestinationRule's setting that takes the place of automatic mTLS on a link, and that its proxy has taken up. */
export function clientTlsOf({ branch, tls }: Link, evidence: Evidence): ClientTls | undefined {
  const heldModes = !tls ? ["DISABLE"] : isMutual(tls) ? ["ISTIO_MUTUAL"] : ["SIMPLE", "MUTUAL"];
  const cluster = branch.leg?.cluster?.value;
  const mark = markOf(cluster);
  if (mark && isDenied(list(DESTINATION_RULES, mark.namespace), evidence)) {
    const isAutomatic = cluster?.transport_socket_matches !== undefined;
    return isAutomatic ? undefined : { ref: withField(mark, "spec.trafficPolicy.tls"), mode: heldModes.join(" or ") };
  }
  const declared = policySetting(branch, "tls", evidence);
  const mode = declared?.value?.mode ?? "DISABLE";
  return declared && heldModes.includes(mode) ? { ref: declared.ref, mode, settings: declared.value } : undefined;
}

import { meshConfigOf } from "../../../mesh/istio/control-plane.js";
import { isExportedTo, namespaceOf, SERVICE_EXPORT } from "../../../mesh/istio/declared.js";
import { isService } from "../../../mesh/istio/hosts.js";
import { annotationField, fullName, refOf } from "../../../mesh/kube/refs.js";
import { defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { HIDDEN_HOST_SYMPTOMS, hiddenHosts, hiddenOutcome } from "../routing-subjects.js";

export const serviceNotExported = defineRule({
  id: "istio/service-not-exported",
  axis: "behavior",
  stage: "caller",
  stream: "cds",
  views: ["declared", "held"],
  explains: HIDDEN_HOST_SYMPTOMS,
  page: {
    title: "The Service or ServiceEntry is not exported to the proxy's namespace",
    cause:
      "Its `networking.istio.io/exportTo` annotation or `exportTo` field, or the mesh's default for them, hides it. The proxy has no cluster for it, so the call is refused, gets 503 NC on a route, or is passed through in plaintext.",
    fix: "Export it to the namespace of the caller, or of the gateway.",
  },
  subjects: hiddenHosts,
  check(hidden, evidence) {
    const { hop, host, registrant } = hidden;
    const namespace = namespaceOf(hop.pod);
    if (isExportedTo(registrant, namespace, meshConfigOf(hop.call.install, evidence))) return [];
    const culprit = refOf(registrant, isService(registrant) ? annotationField(SERVICE_EXPORT) : "spec.exportTo");
    const outcome = hiddenOutcome(hidden, `${fullName(culprit)} is not exported to ${namespace}`, evidence);
    return outcome
      ? [
          {
            culprit,
            ...outcome,
            evidence: [fromProxies(hop.pods, `has no cluster for ${host}`)],
            help: `Export it to ${namespace}.`,
          },
        ]
      : [];
  },
});

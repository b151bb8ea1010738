import { namespaceOf } from "../../../mesh/istio/declared.js";
import { imports, sidecarOf } from "../../../mesh/istio/sidecars.js";
import { refOf, shortName, withField } from "../../../mesh/kube/refs.js";
import { listOf } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes, fromProxies } from "../../wording.js";
import { HIDDEN_HOST_SYMPTOMS, hiddenHosts, hiddenOutcome } from "../routing-subjects.js";

export const sidecarScope = defineRule({
  id: "istio/sidecar-scope",
  axis: "behavior",
  stage: "caller",
  stream: "cds",
  views: ["declared", "held"],
  explains: HIDDEN_HOST_SYMPTOMS,
  page: {
    title: "The caller's Sidecar leaves the destination out",
    cause:
      "A Sidecar's egress hosts are all that its proxies are told of. Under REGISTRY_ONLY a call to any other is refused. Under ALLOW_ANY it is passed through in plaintext, with none of its routes or rules; that is a finding only where it then fails, or skips config that is meant for it.",
    fix: "Add NAMESPACE/HOST to the Sidecar's egress hosts. Only one Sidecar applies to a pod: they are never merged.",
  },
  subjects: only(hiddenHosts, ({ hop }) => hop.role === "outbound"),
  check(hidden, evidence) {
    const { hop, host, port, registrant } = hidden;
    const namespace = namespaceOf(registrant);
    const sidecar = sidecarOf(hop.pod, hop.call, evidence);
    if (!sidecar || imports(sidecar, hop.pod, { namespace, host, port })) return [];
    const culprit = refOf(sidecar);
    const outcome = hiddenOutcome(
      hidden,
      `${shortName(culprit)} does not let ${hop.call.caller.label} see ${host}`,
      evidence,
    );
    if (!outcome) return [];
    const { egress = [] } = sidecar.spec;
    const listener = egress.findIndex((each) => each.port?.number === port);
    return [
      {
        culprit: withField(culprit, `spec.egress[${listener < 0 ? egress.length - 1 : listener}].hosts`),
        ...outcome,
        evidence: [
          fromKubernetes(
            `its egress hosts are ${listOf(
              egress.flatMap(({ hosts = [] }) => hosts),
              6,
            )}`,
          ),
          fromProxies(hop.pods, `has no cluster for ${host}:${port}`),
        ],
        help: `Add ${namespace}/${host}.`,
      },
    ];
  },
});

import { authorityOf } from "../../../mesh/kube/services.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { calls } from "../subjects.js";

export const ingressOverrideInvalid = defineRule({
  id: "linkerd/ingress-override-invalid",
  axis: "behavior",
  stage: "caller",
  stream: "outbound",
  views: ["declared"],
  page: {
    title: "l5d-dst-override is not a Service's full name",
    cause:
      "An ingress-mode proxy hands this header to the control plane as it is. No DNS search path applies, so anything but `NAME.NAMESPACE.svc.DOMAIN[:PORT]` fails discovery.",
    fix: "Have the ingress send the full name.",
  },
  subjects: only(calls, ({ byName, destination }) => byName && destination.type === "outside"),
  check({ caller, host, port, install }) {
    if (!caller.ref) return [];
    const [name = "", namespace = caller.namespace] = host.split(".");
    return [
      {
        culprit: caller.ref,
        effect: "fails",
        seenAs: ["500", "502", "503", "504", "Internal", "Unavailable"],
        message: `The proxy of ${caller.label} routes by l5d-dst-override, and cannot resolve ${host}, so it fails the call itself.`,
        evidence: [fromKubernetes("its proxy runs in ingress mode")],
        help: `Have the ingress send ${authorityOf({ name, namespace, port }, install.clusterDomain)}.`,
      },
    ];
  },
});

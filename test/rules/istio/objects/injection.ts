import { inert, type ObjectCases, saying, silent } from "../../../support/object-cases.js";
import { deploy, editPods, namespace, object } from "../../../support/world.js";

const labelled = (labels) => namespace("shop", { labels });
const ENABLED = labelled({ "istio-injection": "enabled" });
const bare = (labels = {}, annotations = {}) =>
  deploy("old", { meshed: false, labels: { app: "old", ...labels }, annotations, pods: [{}, {}] });
const injector = (config: string) =>
  object("v1", "ConfigMap", "istio-sidecar-injector", { data: { config } }, { namespace: "istio-system" });
const INJECT = "sidecar.istio.io/inject";

export const INJECTION: ObjectCases = {
  "proxy-missing": [
    saying(/all 2 pods of deploy\/old/, inert("the namespace was labelled later", "Deployment/old", ENABLED, bare())),
    inert("the namespace names a revision", "Deployment/old", labelled({ "istio.io/rev": "1-29" }), bare()),
    inert("the pod's own label asks", "Deployment/old", bare({ [INJECT]: "true" })),
    silent("nothing asks", bare()),
    silent("only an annotation asks, which no webhook selects by", bare({}, { [INJECT]: "true" })),
    silent("a label opts out", ENABLED, bare({ [INJECT]: "false" })),
    silent("an annotation opts out", ENABLED, bare({}, { [INJECT]: "false" })),
    silent("the namespace overrules the pod", labelled({ "istio-injection": "disabled" }), bare({ [INJECT]: "true" })),
    silent("it is istiod", bare({ [INJECT]: "false", "istio.io/rev": "default" })),
    silent("it is ambient", labelled({ "istio.io/rev": "default", "istio.io/dataplane-mode": "ambient" }), bare()),
    silent(
      "it is on the host's network",
      ENABLED,
      bare(),
      editPods("old", ({ spec }) => Object.assign(spec, { hostNetwork: true })),
    ),
    silent(
      "it has finished",
      ENABLED,
      bare(),
      editPods("old", ({ status }) => Object.assign(status, { phase: "Succeeded" })),
    ),
    silent("the injector takes only pods that ask", ENABLED, bare(), injector("policy: disabled\ntemplates:\n {{ x")),
    silent("the injector spares it", ENABLED, bare(), injector("neverInjectSelector: [{matchLabels: {app: old}}]")),
  ],
};

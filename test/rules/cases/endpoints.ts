import {
  alias,
  atFirst,
  backend,
  call,
  certificate,
  deploy,
  fqdn,
  operator,
  prefix,
  profile,
  route,
  service,
  slice,
  split,
  statefulSet,
  survey,
  workload,
} from "../../support/world.js";
import { error, healthy, instead, type RuleCases, unknown, warning } from "../../support/world-cases.js";

const WEB_PROFILE = `ServiceProfile/${fqdn("web")}`;
const ingress = deploy("client", { env: { LINKERD2_PROXY_INGRESS_MODE: "true" } });
const override = (value: string) => call("http://shop.example/", { headers: { "l5d-dst-override": value } });
const local = service("web", { internalTrafficPolicy: "Local" });
const noSelector = service("web", { selector: undefined });

export const ENDPOINTS: RuleCases = {
  "service-missing": [
    error("the name is misspelt", "Service/wbe", call("http://wbe/")),
    error(
      "a short name is of another namespace",
      "Service/pay",
      service("pay", { namespace: "store" }),
      call("http://pay/"),
    ),
    error("the cluster's domain is wrong", "Service/web", call("http://web.shop.svc.cluster.lokal/")),
    error("an alias leads nowhere", "Service/old spec.externalName", alias("old", fqdn("gone")), call("http://old/")),
    error("svc/ names nothing", "Service/wbe", survey("wbe")),
    healthy("the name is absolute", call(`http://${fqdn("web")}./`)),
    healthy("an alias leads to a Service", alias("old", fqdn("web")), call("http://old/")),
    instead(
      "outside api.prod.svc.example.com",
      "a public name has an svc label",
      operator,
      call("http://api.prod.svc.example.com/"),
    ),
  ],
  "port-undeclared": [
    error("the container's port is dialled", "Service/web spec.ports", call("http://web:8080/")),
    error("the port is UDP only", "Service/web spec.ports", service("web", { port: { protocol: "UDP" } })),
    healthy("a headless Service passes any port", statefulSet(), call("http://db:8080/")),
    healthy("the mesh is older than 2.19", deploy("client", { version: "edge-25.4.4" }), call("http://web:8080/")),
  ],
  "selector-matches-nothing": [
    error("a label is misspelt", "Service/web spec.selector", service("web", { selector: { app: "wbe" } })),
    error(
      "svc/ has such a selector",
      "Service/web spec.selector",
      service("web", { selector: { app: "wbe" } }),
      survey(),
    ),
    instead("scaled-to-zero", "it matches a template", deploy("web", { pods: [] })),
    healthy("only a neighbour is broken", service("other", { selector: { app: "gone" } })),
  ],
  "scaled-to-zero": [
    error("the call is named", "Deployment/web spec.replicas", deploy("web", { pods: [] })),
    warning("no call is named", "Deployment/web spec.replicas", deploy("web", { pods: [] }), survey()),
    error(
      "it is one leg of a split",
      "Deployment/v2 spec.replicas",
      backend("v2", { pods: [] }),
      split({ web: 1, v2: 1 }),
    ),
    healthy("its leg has no weight", backend("v2", { pods: [] }), split({ web: 1, v2: 0 })),
  ],
  "pods-missing": [
    error("replicas are wanted", "Deployment/web", deploy("web", { pods: [], replicas: 2 })),
    healthy("one of two exists", deploy("web", { replicas: 2 })),
  ],
  "pods-unready": [
    error("none is ready", "Deployment/web", deploy("web", { ready: false }), certificate("web-0", 20)),
    healthy("one of two is ready", deploy("web", { pods: [{}, { ready: false }] }), certificate("web-1", 20)),
  ],
  "target-port-unresolved": [
    error(
      "no container port has the name",
      "Service/web spec.ports[0].targetPort",
      service("web", { port: { targetPort: "htp" } }),
    ),
    healthy("one has", service("web", { port: { targetPort: "http" } })),
  ],
  "hostname-missing": [
    error("the ordinal is too high", "StatefulSet/db spec.replicas", statefulSet(), call("http://db-1.db:8080/")),
    error(
      "the set names another Service",
      "StatefulSet/db spec.serviceName",
      statefulSet({ subdomain: "other" }),
      call("http://db-0.db:8080/"),
    ),
    healthy("the pod exists", statefulSet(), call("http://db-0.db:8080/")),
    healthy(
      "the name is a Service in a namespace that is called like a headless one",
      service("shop", { clusterIP: "None", selector: { app: "web" } }),
      call("http://web.shop/"),
    ),
  ],
  "no-local-endpoint": [
    error(
      "the caller is on another node",
      "Service/web spec.internalTrafficPolicy",
      local,
      deploy("client", { node: "node-b" }),
    ),
    error(
      "one caller of two is",
      "Service/web spec.internalTrafficPolicy",
      local,
      deploy("client", { pods: [{}, { node: "node-b" }] }),
    ),
    healthy("they share a node", local),
    healthy("no caller is named", local, deploy("client", { node: "node-b" }), survey()),
  ],
  "endpoints-missing": [
    error("nobody wrote a slice", "Service/web", noSelector),
    error(
      "the slice's port has another name",
      "Service/web",
      noSelector,
      slice("web", [{ addresses: ["10.9.0.1"] }], { ports: [{ name: "web", port: 8080 }] }),
    ),
    error("ready pods stay unlisted", "Service/web", slice("web", [])),
    healthy("a slice leaves readiness unset", noSelector, slice("web", [{ addresses: ["10.9.0.1"] }])),
    healthy("a ready pod is listed a moment later", atFirst(slice("web", []))),
  ],
  "override-target-missing": [
    error("a leg names no Service", `${WEB_PROFILE} spec.dstOverrides[1].authority`, split({ web: 1, v3: 1 })),
    error(
      "a leg has a short name",
      `${WEB_PROFILE} spec.dstOverrides[0].authority`,
      profile({ dstOverrides: [{ authority: "web.shop:80", weight: 1 }] }),
    ),
    error("the call is TCP", `${WEB_PROFILE} spec.dstOverrides[0].authority`, split({ v3: 1 }), call("tcp://web:80")),
    healthy("that leg has no weight", split({ web: 1, v3: 0 })),
  ],
  "backend-invalid": [
    error(
      "a backend does not exist",
      "HTTPRoute/r spec.rules[0].backendRefs[1]",
      route("r", [
        {
          backendRefs: [
            { name: "web", port: 80 },
            { name: "v3", port: 80 },
          ],
        },
      ]),
    ),
    error(
      "svc/ has such a rule",
      "HTTPRoute/r spec.rules[1].backendRefs[0]",
      route("r", [{}, prefix("/x", { backendRefs: [{ name: "v3", port: 80 }] })]),
      survey(),
    ),
    error(
      "a lone backend's weight is ignored",
      "HTTPRoute/r spec.rules[0].backendRefs[0]",
      route("r", [{ backendRefs: [{ name: "v3", port: 80, weight: 0 }] }]),
    ),
    healthy("it is on another path", route("r", [{}, prefix("/x", { backendRefs: [{ name: "v3", port: 80 }] })])),
    healthy(
      "it has no weight",
      route("r", [
        {
          backendRefs: [
            { name: "web", port: 80 },
            { name: "v3", port: 80, weight: 0 },
          ],
        },
      ]),
    ),
  ],
  "backend-external-name": [
    error(
      "a route names an alias",
      "HTTPRoute/r spec.rules[0].backendRefs[0]",
      alias("old", fqdn("web")),
      route("r", [{ backendRefs: [{ name: "old", port: 80 }] }]),
    ),
    error(
      "a profile names one",
      `${WEB_PROFILE} spec.dstOverrides[0].authority`,
      alias("old", fqdn("web")),
      split({ old: 1 }),
    ),
    healthy("the caller dials it", alias("old", fqdn("web")), call("http://old/")),
  ],
  "ingress-override-invalid": [
    error("the header has a short name", "Deployment/client", ingress, override("web.shop:80")),
    healthy("it has the full name", ingress, override(`${fqdn("web")}:80`)),
    healthy("the caller is a sidecar", call("http://web/", { headers: { "l5d-dst-override": "web.shop:80" } })),
  ],
  "mesh-absent": [
    unknown("neither end has a proxy", "mesh", deploy("client", { meshed: false }), deploy("web", { meshed: false })),
    unknown("a workload has none", "mesh", deploy("client", { meshed: false }), workload("client")),
    healthy("only the server has none", deploy("web", { meshed: false })),
  ],
};

import { describe, expect, test } from "vitest";
import { istio, SHOP } from "../support/istio-objects.js";
import * as w from "../support/world.js";
import { outlineOf, validateIn } from "../support/world-change.js";

const books = w.profile({ routes: [w.profileRoute("/books")] });
const to = (name: string) => [{ backendRefs: [{ name, port: 80 }] }];
const timed = w.route("books", [w.prefix("/books", { timeouts: { request: "1s" } })]);
const grpc = w.route("rpc", [{}], { kind: "GRPCRoute" });
const subsets = (...names: string[]) =>
  istio("DestinationRule", "web", { host: "web", subsets: names.map((name) => ({ name, labels: { version: "v1" } })) });
const toSubset = (subset: string, meta = {}) =>
  istio(
    "VirtualService",
    "web",
    {
      hosts: ["web.shop.svc.cluster.local"],
      http: [{ route: [{ destination: { host: "web.shop.svc.cluster.local", subset } }] }],
    },
    meta,
  );
const withPort =
  (name: string): w.Step =>
  (world) => {
    for (const { spec } of world.all("Deployment"))
      spec.template.spec = { containers: [{ name: "app", ports: [{ name, containerPort: 8080 }] }] };
  };

type Case = [when: string, live: w.Step[], files: w.Step[], ...outline: string[]];

describe("laid over a cluster", () => {
  test.each<Case>([
    ["a sound profile", [], [books]],
    ["a sound route, which has no status yet", [], [timed]],
    ["a new application, which has no pods yet", [], [w.backend("books"), w.route("books", to("books"))]],
    [
      "a profile for no Service",
      [],
      [w.profile({ routes: [w.profileRoute("/a")] }, { name: w.fqdn("wbe") })],
      "error linkerd/profile-misnamed ServiceProfile/wbe",
    ],
    [
      "a regex that the proxy drops",
      [],
      [w.profile({ routes: [w.profileRoute("/a(")] })],
      "error linkerd/profile-regex-invalid ServiceProfile/web",
    ],
    ["a profile over a live route", [timed], [books], "error linkerd/profile-hides-routes ServiceProfile/web"],
    ["a route under a live profile", [books], [timed], "error linkerd/profile-hides-routes ServiceProfile/web"],
    [
      "a backend that is missing",
      [],
      [w.route("books", to("web-v3"))],
      "error linkerd/backend-invalid HTTPRoute/books",
    ],
    [
      "a parent that is missing",
      [],
      [w.route("books", [{}], { parent: { name: "wbe" } })],
      "error linkerd/route-not-accepted HTTPRoute/books",
    ],
    ["a route that ousts a live one", [timed], [grpc], "warning linkerd/route-not-accepted HTTPRoute/books"],
    [
      "a missing authentication",
      [w.server()],
      [w.authorize("callers", [{ group: "policy.linkerd.io", kind: "MeshTLSAuthentication", name: "gone" }])],
      "error linkerd/authentication-missing AuthorizationPolicy/callers",
    ],
    [
      "a selector that would match nothing",
      [],
      [w.service("web", { selector: { app: "wbe" } })],
      "error linkerd/selector-matches-nothing Service/web",
    ],
    [
      "a selector and labels that change together",
      [],
      [w.deploy("web", { labels: { app: "site" } }), w.service("web", { selector: { app: "site" } })],
    ],
    [
      "labels that leave their Service behind",
      [],
      [w.deploy("web", { labels: { app: "site" } })],
      "error linkerd/selector-matches-nothing Service/web",
    ],
    [
      "a port's name that changes at both ends",
      [],
      [w.deploy("web"), withPort("api"), w.service("web", { port: { targetPort: "api" } })],
    ],
    [
      "a port's name that changes at one end",
      [],
      [w.service("web", { port: { targetPort: "api" } })],
      "error linkerd/target-port-unresolved Service/web",
    ],
    [
      "a wrong file that is applied already",
      [w.route("books", to("web-v3"))],
      [w.route("books", to("web-v3"))],
      "error linkerd/backend-invalid HTTPRoute/books",
    ],
    ["a file that mends a fault", [w.route("books", to("web-v3"))], [w.route("books", to("web"))]],
    ["a broken neighbour", [w.backend("books"), w.route("other", to("gone"), { parent: { name: "books" } })], [books]],
    ["pods that are unready already", [w.deploy("web", { ready: false })], [w.deploy("web"), w.service("web"), books]],
    ["a sound subset", [SHOP], [subsets("v1"), toSubset("v1")]],
    [
      "a subset that is missing",
      [SHOP, subsets("v1")],
      [toSubset("v2")],
      "error istio/subset-undefined VirtualService/web",
    ],
    [
      "a subset that a live route needs",
      [SHOP, subsets("v1"), toSubset("v1")],
      [subsets("stable")],
      "error istio/subset-undefined VirtualService/web",
    ],
    [
      "a subset that another namespace needs",
      [SHOP, subsets("v1"), toSubset("v1", { namespace: "store" })],
      [subsets("stable")],
      "error istio/subset-undefined VirtualService/web",
    ],
  ])("%s", (_, live, files, ...outline) => {
    expect(outlineOf(validateIn(live, files))).toEqual(outline);
  });

  test("a list that cannot be read is never a pass", () => {
    for (const kind of ["services", "pods", "serviceprofiles", "httproutes.gateway"])
      expect(validateIn([timed, w.fault(new RegExp(`^list ${kind}`), "timeout")], [books]).verdict).toBe("unknown");
  });
});

describe("offline", () => {
  const offline = (files: w.Step[], more = {}) => validateIn([], files, { offline: true, ...more });
  const dangling = [
    w.backend("web", { annotations: { "linkerd.io/inject": "enabled" } }),
    w.route("books", to("web-v3")),
  ];

  test.each([w.fqdn("web"), "web.shop.svc.corp.internal"])("profile %s is judged without its Service", (name) => {
    const of = (path: string) => outlineOf(offline([w.profile({ routes: [w.profileRoute(path)] }, { name })]));
    expect([of("/a"), of("/a(")]).toEqual([[], ["error linkerd/profile-regex-invalid ServiceProfile/web"]]);
  });

  test("the files are laid over each other", () => {
    expect(outlineOf(offline([books, timed]))).toEqual(["error linkerd/profile-hides-routes ServiceProfile/web"]);
  });

  test("a missing reference counts only with --complete", () => {
    expect(offline(dangling)).toMatchObject({
      findings: [],
      notChecked: expect.arrayContaining([{ what: "references", why: expect.stringMatching(/--complete/) }]),
    });
    expect(outlineOf(offline(dangling, { complete: true }))).toEqual(["error linkerd/backend-invalid HTTPRoute/books"]);
  });

  test("a route is judged only for a mesh that is known", () => {
    const rewrite = [w.route("books", [{ filters: [{ type: "URLRewrite", urlRewrite: { hostname: "a" } }] }])];
    expect(offline(rewrite).notChecked.map(({ what }) => what)).toContain("mesh");
    expect([{}, { mesh: "istio" }, { mesh: "linkerd" }].map((more) => outlineOf(offline(rewrite, more)))).toEqual([
      [],
      [],
      ["error linkerd/route-dropped HTTPRoute/books"],
    ]);
  });
});

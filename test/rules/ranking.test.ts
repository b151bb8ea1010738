import { describe, expect, test } from "vitest";
import {
  account,
  annotated,
  asking,
  authorize,
  backend,
  balancer,
  certificate,
  deploy,
  diagnose,
  FROM_CLIENT,
  fault,
  getGives,
  identity,
  issuerDaysLeft,
  metric,
  operator,
  policyErrors,
  prefix,
  profile,
  profileRoute,
  responses,
  route,
  saw,
  server,
  service,
  split,
  survey,
  TO_WEB,
  toServer,
  workload,
} from "../support/world.js";
import { shortId } from "../support/world-cases.js";

/** "severity rule(symptom, symptom)" for each root finding, in the report's order. */
function tree(...steps) {
  const draw = ({ rule, explains }) =>
    `${shortId(rule)}${explains.length > 0 ? `(${explains.map(draw).join(", ")})` : ""}`;
  return diagnose(...steps).findings.map((each) => `${each.severity} ${draw(each)}`);
}

const badTimeout = annotated({ "timeout.linkerd.io/request": "1.5s" });
const shedding = policyErrors("FAIL_FAST", 1, 4);
const calledWeb = metric("client-0", "outbound_tcp_protocol_connections_total", TO_WEB, 1);

describe("a cause takes its symptoms under it", () => {
  test.each(
    [
      [["error scaled-to-zero(calls-shed, endpoints-silent)"], operator, deploy("web", { pods: [] }), shedding],
      [["error route-not-accepted(no-route)"], route("x", [prefix("/x")]), route("r", [{}], { refused: "unseen" })],
      [
        ["error replica-stale(calls-shed, endpoints-unreachable)"],
        operator,
        getGives("web", { pods: { gone: "10.0.2.9" } }),
        balancer("pending", 1),
        shedding,
      ],
      [
        ["error issuer-expiry(proxy-certificate-expiry, endpoints-unreachable)"],
        operator,
        issuerDaysLeft(-1),
        certificate("web-0", -1),
        balancer("pending", 1),
      ],
      [
        ["error authorization-target-missing(request-denied)"],
        server(),
        authorize("p", [account("client")], toServer("wbe")),
      ],
      [
        ["error proxy-down(pods-unready)", "error proxy-down"],
        deploy("web", { pods: [{}, {}], ready: false, proxyReason: "CrashLoopBackOff" }),
      ],
    ].map(([expected, ...steps]) => ({ expected, steps })),
  )("$expected", ({ expected, steps }) => {
    expect(tree(...steps)).toEqual(expected);
  });

  test("but a warning takes no error", () => {
    expect(tree(operator, issuerDaysLeft(7), certificate("web-0", -1))).toEqual([
      "error proxy-certificate-expiry",
      "warning issuer-expiry",
    ]);
  });

  test("nor a symptom on another leg", () => {
    expect(
      tree(
        backend("v2", { pods: [] }),
        route("r", [
          {
            backendRefs: [
              { name: "web", port: 80 },
              { name: "v2", port: 80 },
            ],
          },
        ]),
        certificate("web-0", -1),
      ),
    ).toEqual(["error proxy-certificate-expiry", "error scaled-to-zero"]);
  });

  test("a symptom names the causes that could not be checked", () => {
    const [finding] = diagnose(certificate("web-0", -1)).findings;
    expect(finding.uncheckedCauses).toEqual(["linkerd/identity-down", "linkerd/issuer-expiry"]);
  });
});

describe("order", () => {
  test("what fails comes before rejected config, and that before warnings", () => {
    expect(tree(certificate("client-0", 2), badTimeout, server())).toEqual([
      "error request-denied",
      "error setting-ignored",
      "warning proxy-certificate-expiry",
    ]);
  });

  test("what explains --status comes before what is earlier on the path", () => {
    const both = [backend("v2", { pods: [] }), split({ web: 1, v2: 1 }), server()];
    expect(tree(...both)).toEqual(["error scaled-to-zero", "error request-denied"]);
    expect(tree(...both, saw(403))).toEqual(["error request-denied", "error scaled-to-zero"]);
  });
});

describe("severity follows the question", () => {
  test.each([
    ["inert config", badTimeout, "setting-ignored", "warning"],
    ["a Service scaled to zero", deploy("web", { pods: [] }), "scaled-to-zero", "warning"],
    [
      "a selector that matches nothing",
      service("web", { selector: { app: "wbe" } }),
      "selector-matches-nothing",
      "error",
    ],
  ])("%s", (_, step, rule, unnamed) => {
    expect(tree(step)).toEqual([`error ${rule}`]);
    expect(tree(step, survey())).toEqual([`${unnamed} ${rule}`]);
    expect(tree(step, workload("client"), calledWeb)).toEqual([`${unnamed} ${rule}`]);
    expect(tree(step, workload("client"))).toEqual([]);
  });

  test("a workload's own Services are checked, and a denial there is no finding", () => {
    expect(tree(badTimeout, server(), workload("web"))).toEqual(["warning setting-ignored"]);
  });
});

describe("who answered", () => {
  const counted = metric("web-0", "inbound_http_authz_deny_total", FROM_CLIENT, 3);

  test.each([
    ["the policy denies", [server()], "proxy", "unhealthy"],
    ["the application has given it", [responses(403, 1)], "application", "healthy"],
    [
      "it gave it only to another caller",
      [responses(403, 1, 1, { client_id: identity("admin") })],
      "undetermined",
      "unknown",
    ],
    ["nobody has counted it", [], "undetermined", "unknown"],
    ["a proxy has, under an older policy", [counted], "proxy", "unknown"],
    ["both have", [counted, responses(403, 1)], "undetermined", "unknown"],
    ["both have, and the application goes on", [counted, responses(403, 1, 2)], "application", "healthy"],
  ])("403 when %s", (_, steps, answeredBy, verdict) => {
    expect(diagnose(...steps, saw(403))).toMatchObject({ answeredBy, verdict });
  });
});

describe("what cannot be seen is unknown", () => {
  test.each([
    ["a multicluster Service", service("web", { labels: { "multicluster.linkerd.io/remote-discovery": "east" } })],
    ["a regex outside the common dialect", profile({ routes: [profileRoute("(?x) /books", { timeout: "1s" })] })],
    ["a caller with no pod", deploy("client", { pods: [] })],
    ["Servers that the user may not list", fault(/list servers/, "denied")],
    ["a proxy that the user may not reach", fault(/metrics shop\/client/, "denied")],
  ])("%s", (_, step) => {
    expect(diagnose(step)).toMatchObject({ verdict: "unknown", findings: [] });
  });
});

test("a misspelt namespace is bad usage, and no missing Service", () => {
  expect(() => diagnose(operator, asking({ namespace: "shpo", from: undefined }))).toThrow(
    "There is no namespace shpo.",
  );
});

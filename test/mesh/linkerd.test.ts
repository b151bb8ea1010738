import { describe, expect, test } from "vitest";
import { parsePolicyDuration, parseRetry, parseTimeouts } from "../../src/mesh/linkerd/annotations.js";
import { admits, decideConnection, decideRequest, limitFor } from "../../src/mesh/linkerd/inbound.js";
import { overridesPolicy, responseClassOf, routeMatches } from "../../src/mesh/linkerd/profile.js";
import { translateProfile } from "../../src/mesh/linkerd/profile-declared.js";
import { numericPortList, portListHas } from "../../src/mesh/linkerd/proxy.js";
import { selectRule } from "../../src/mesh/linkerd/request-match.js";
import { samplePaths } from "../../src/mesh/linkerd/sample-paths.js";
import { minorVersion } from "../../src/mesh/linkerd/versions.js";

const request = (path: string, more = {}) => ({
  method: "GET",
  host: "web.shop",
  path,
  query: [["q", "1"]],
  headers: [["x", "ab"]],
  ...more,
});
const routeOf = ({ hosts = [], ...match }) => ({ hosts, rules: [{ matches: [{ headers: [], query: [], ...match }] }] });
const path = (type: string, value: string) => ({ path: { type, value } });
const header = (value: string, isRegex = false) => ({ headers: [{ name: "x", value, isRegex }] });
const QUERY = { query: [{ name: "q", value: "1", isRegex: false }] };

describe("policy routes", () => {
  test.each([
    [path("prefix", "/a"), "/a/b", true],
    [path("prefix", "/a"), "/ab", false],
    [path("prefix", "/a/"), "/a", true],
    [path("exact", "/a"), "/a/", false],
    [path("regex", "/a/\\d+"), "/a/12", true],
    [path("regex", "/a"), "/a/12", false],
    [path("regex", "/a|/ab"), "/ab", false],
    [header("a."), "/", false],
    [header("a.", true), "/", true],
    [header("a", true), "/", false],
    [{ method: "POST" }, "/", false],
    [{ hosts: ["*.shop"] }, "/", true],
    [{ hosts: ["*.web.shop"] }, "/", false],
  ])("%j on %s is %s", (match, requested, expected) => {
    expect(selectRule([routeOf(match)], request(requested), false) !== undefined).toBe(expected);
  });

  test.each([
    ["an exact host beats a suffix", { hosts: ["web.shop"] }, { hosts: ["*.shop"], ...path("exact", "/a/b") }],
    ["a host beats a path", { hosts: ["*.shop"] }, path("exact", "/a/b")],
    ["a regex counts the whole path", path("regex", ".*"), path("prefix", "/a")],
    ["a path beats headers", path("prefix", "/a"), header("ab")],
    ["a header beats a query", header("ab"), QUERY],
    ["a query beats a method", QUERY, { method: "GET" }],
    ["a method beats nothing", { method: "GET" }, path("prefix", "/")],
  ])("%s", (_, stronger, weaker) => {
    const routes = [routeOf(weaker), routeOf(stronger)];
    expect(selectRule(routes, request("/a/b"), false).route).toBe(routes[1]);
  });

  test("an exact path does not beat an older prefix of the same length", () => {
    const routes = [routeOf(path("prefix", "/a")), routeOf(path("exact", "/a"))];
    expect(selectRule(routes, request("/a"), false).route).toBe(routes[0]);
  });

  test("an RPC's service outranks its method, and only a POST is an RPC", () => {
    const routes = [routeOf({ rpc: { method: "List" } }), routeOf({ rpc: { service: "a.B" } })];
    expect(selectRule(routes, request("/a.B/List", { method: "POST" }), true).route).toBe(routes[1]);
    expect(selectRule(routes, request("/a.B/List"), true)).toBeUndefined();
  });
});

describe("profiles", () => {
  const metadata = { name: "web", namespace: "shop", labels: {}, annotations: {} };
  const translate = (spec) =>
    translateProfile({ apiVersion: "linkerd.io/v1alpha2", kind: "ServiceProfile", metadata, spec }, 80).profile;
  const withCondition = (condition, more = {}) => translate({ routes: [{ name: "r", condition, ...more }] });

  test.each([
    [{ pathRegex: " /a " }, "/a", true],
    [{ pathRegex: "/a" }, "/a/b", false],
    [{ pathRegex: "/a|/b" }, "/a/x", true],
    [{ pathRegex: "/a|/b" }, "/x/b", true],
    [{ pathRegex: "/{id}" }, "/{id}", false],
    [{ pathRegex: "/{id}", method: "get" }, "/anything", true],
    [{ any: [{ pathRegex: "/{id}" }] }, "/anything", false],
    [{ all: [{ not: { pathRegex: "/{id}" } }] }, "/anything", true],
    [{ all: [{ pathRegex: "/.*" }, { not: { method: "GET" } }] }, "/a", false],
  ])("%j on GET %s is %s", (condition, requested, expected) => {
    expect(routeMatches(withCondition(condition).routes[0], request(requested))).toBe(expected);
  });

  test.each([
    ["500m", 5000],
    [1, 10_000],
    ["0.25", 2500],
    ["1k", 10_000_000],
    ["1u", 10],
    [0, 0],
  ])("weight %s is sent as %s", (weight, sent) => {
    expect(translate({ dstOverrides: [{ authority: "a.b", weight }] }).overrides).toEqual([
      { index: 0, authority: "a.b:80", weight: sent },
    ]);
  });

  test("one beats policy only with something that the proxy can use", () => {
    expect(overridesPolicy(withCondition({ pathRegex: "/a" }), false)).toBe(true);
    expect(overridesPolicy(withCondition({ pathRegex: "/a" }), true)).toBe(false);
    expect(overridesPolicy(withCondition({ pathRegex: "/{id}" }), false)).toBe(false);
    expect(overridesPolicy(translate({ dstOverrides: [{ authority: "a.b", weight: 0 }] }), false)).toBe(false);
  });

  test("the first response class with both bounds decides", () => {
    const ranges = [{ min: 400 }, { min: 404, max: 404 }, { min: 400, max: 499 }];
    const responseClasses = ranges.map((status) => ({ condition: { status } }));
    const [route] = withCondition({ method: "GET" }, { responseClasses }).routes;
    expect([404, 499, 500].map((status) => responseClassOf(route, status)?.index)).toEqual([1, 2, undefined]);
  });

  test.each(["/a/[^/]*", "/(a|b)/\\d{2,4}", "^/v\\d+/.*\\.json$", "(?i)/a(?:/b)?"])(
    "sample paths of %s are found",
    (pathRegex) => {
      expect(samplePaths(pathRegex).length).toBeGreaterThan(1);
    },
  );
});

describe("authorization", () => {
  const client = { ip: "10.0.1.1", identity: "a.shop.id" };
  const authorization = (clients, networks = [{ cidr: "0.0.0.0/0" }]) => ({ name: "p", clients, networks });

  test.each([
    [authorization(["a.shop.id"]), true, false],
    [authorization(["*"]), true, false],
    [authorization(["*.shop.id"]), true, false],
    [authorization(["*.hop.id", "*.a.shop.id", "shop.id"]), false, false],
    [authorization("anyone"), true, true],
    [authorization("anyone", [{ cidr: "::/0" }]), false, false],
    [authorization(["*"], [{ cidr: "10.0.0.0/8", except: ["10.0.1.1"] }]), false, false],
    [authorization("anyone", [{ cidr: "10.0.0.0/8", except: ["10.0.1.1"] }, { cidr: "10.0.1.0/24" }]), true, true],
  ])("%j admits a meshed client: %s, and one with no identity: %s", (each, meshed, plain) => {
    expect([admits(each, client), admits(each, { ip: client.ip })]).toEqual([meshed, plain]);
  });

  test("a route's authorization counts for its requests, and not for connections", () => {
    const routes = [
      { ...routeOf(path("prefix", "/a")), authorizations: [authorization(["*"])] },
      { ...routeOf(path("prefix", "/a/b")), authorizations: [] },
    ];
    const policy = { name: "s", protocol: "detect", authorizations: [], routes };
    const outcomes = ["/a", "/a/b", "/c"].map((each) => decideRequest(policy, request(each), client).outcome);
    expect(outcomes).toEqual(["allowed", "denied", "no-route"]);
    expect(decideConnection(policy, client).outcome).toBe("closed");
  });

  test("an override replaces the limit for each identity, and not the total", () => {
    const limit = {
      total: 50,
      perIdentity: 5,
      overrides: [
        { limit: 20, identities: ["a"] },
        { limit: 99, identities: ["b"] },
      ],
    };
    expect(["a", "b", undefined].map((identity) => limitFor(limit, { ip: "", identity }).perSecond)).toEqual([
      20, 50, 5,
    ]);
  });
});

describe("annotations", () => {
  test.each([
    ["100ms", 100],
    ["2d", 172_800_000],
    ["0", 0],
    ["5", undefined],
    ["1.5s", undefined],
    ["1m30s", undefined],
    ["-1s", undefined],
  ])("duration %s is %s", (text, ms) => {
    expect(parsePolicyDuration(text)).toBe(ms);
  });

  test("one bad value discards its group", () => {
    const parsed = parseTimeouts({ "timeout.linkerd.io/request": "1s", "timeout.linkerd.io/idle": "soon" });
    expect(parsed).toEqual({
      flaw: expect.objectContaining({ field: 'metadata.annotations["timeout.linkerd.io/idle"]' }),
    });
  });

  test("a retry is tried once by default, on the conditions of its own protocol", () => {
    const annotations = { "retry.linkerd.io/http": "gateway-error,429", "retry.linkerd.io/grpc": "cancelled" };
    expect(parseRetry(annotations, false).value).toEqual({
      limit: 1,
      statuses: [
        [502, 504],
        [429, 429],
      ],
      codes: [],
    });
    expect(parseRetry(annotations, true).value).toEqual({ limit: 1, statuses: [], codes: ["Canceled"] });
  });

  test("port lists have ranges, and a name spoils one for the policy controller", () => {
    expect([25, 79, 80, 90, 91].filter((port) => portListHas("25, 80-90", port))).toEqual([25, 80, 90]);
    expect(["25, 80-90", "mysql,25"].map(numericPortList)).toEqual(["25, 80-90", undefined]);
  });
});

test.each([
  ["edge-26.6.3", 20],
  ["edge-26.6.2", 19],
  ["edge-25.10.7", 19],
  ["edge-23.1.1", 14],
  ["stable-2.14.10", 14],
  ["dev-abc", undefined],
])("version %s includes 2.%s", (version, minor) => {
  expect(minorVersion(version)).toBe(minor);
});

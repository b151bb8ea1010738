import { describe, expect, test } from "vitest";
import { keepDryRun, keepReview } from "../../src/evidence/admission/answers.js";
import { hiderFor } from "../../src/evidence/admission/quotes.js";
import { review } from "../../src/evidence/admission/writes.js";
import { holdPlain } from "../../src/evidence/manifest.js";
import { merge, withoutEchoes } from "../../src/mesh/admission/objections.js";

describe("a server's message", () => {
  const LUA = 'function on(handle)\n  handle:headers():add("x-key", "opensesame")\nend';
  const object = {
    spec: {
      hosts: ["web.shop"],
      http: [{ headers: { set: { "x-api-key": "hunter", "x-pin": "4711", "x-long": 'Basic dXNlcjpwYXNz <"&>' } } }],
      patch: { value: { inline_string: LUA } },
      env: [{ name: "DB", value: "postgres://user:pa55word@db" }],
    },
  };
  const hide = hiderFor([object], { spec: { hosts: ["web.shop"] } });
  const goJson = (value) =>
    JSON.stringify(value).replace(/[<>&]/g, (each) => `\\u00${each.charCodeAt(0).toString(16)}`);

  test.each([
    ["as JSON", JSON.stringify(object)],
    ["as JSON within JSON", JSON.stringify(JSON.stringify(object))],
    ["as Go's JSON", goJson(object)],
    ["as a Go map", "map[x-api-key:hunter x-pin:4711]"],
    ["bare", `value hunter is not allowed, nor 4711, nor ${LUA}`],
    ["in part", "bad token dXNlcjpwYXNz near 'opensesame' in `user:pa55`"],
    ["cut short", 'value "Basic dXNlcjpwYX..." is too long'],
  ])("loses the secrets that it quotes %s", (_, message) => {
    expect(hide(message)).not.toMatch(/hunter|4711|dXNlc|opensesame|pa55/);
  });

  test("keeps its own words, and the values that the recording holds anyway", () => {
    const message = 'the function of host "web.shop" has no end: supported values: "Exact"';
    expect(hide(message)).toBe(message);
  });

  test("is bounded", () => {
    expect(hide("x ".repeat(1e5)).length).toBeLessThan(1100);
  });
});

describe("a dry run's answer", () => {
  const plain = { spec: { routes: [{ regex: "/a(?!b)" }, { regex: "/c" }] } };
  const kept = (code: number, message: string, details = {}) =>
    keepDryRun({ verb: "create", code, body: { message, details }, warnings: [] }, { plain, kept: plain });

  test.each([
    [403, 'admission webhook "guard" denied the request: you cannot create resource "x"', "webhook"],
    [400, 'admission webhook "guard" denied the request without explanation', "webhook"],
    [400, 'admission webhook "guard" does not support dry run', "no-dry-run"],
    [
      403,
      'x "web" is forbidden: unable to create new content in namespace shop because it is being terminated',
      "other",
    ],
    [403, 'users "bob" is forbidden: User "ann" cannot impersonate resource "users"', "failed"],
    [413, "Request entity too large: limit is 3145728", "other"],
    [409, 'x "web" already exists', "failed"],
    [500, "etcdserver: request timed out", "failed"],
  ])("%i %s is %s", (code, message, refusal) => {
    expect(kept(code, message).refusal).toBe(refusal);
  });

  test("points at the one field whose value it quotes, for each of istiod's errors", () => {
    const errors = "configuration is invalid: 2 errors occurred:\n\t* bad syntax: `(?!`\n\t* no hosts\n\n";
    expect(kept(400, `admission webhook "validation.istio.io" denied the request: ${errors}`).remarks).toEqual([
      { field: "spec.routes[0].regex", text: "bad syntax: `(?!`" },
      { field: "", text: "no hosts" },
    ]);
  });

  test("does not keep the path of a webhook's URL", () => {
    const answer = kept(
      500,
      'failed calling webhook "guard": failed to call webhook: Post "https://example.com/s3cr3t?timeout=10s": EOF',
    );
    expect(answer).toMatchObject({ by: "guard", host: "example.com", remarks: [{ text: "EOF" }] });
  });
});

describe("a review", () => {
  test("is a dry run of the object, with the CRD's defaults and without its nulls", () => {
    const manifest = { index: 0, kind: "HTTPRoute", namespace: "shop", name: "web" };
    holdPlain(manifest, { spec: { hostnames: null, parentRefs: [{ name: "a", kind: null }, { kind: "Service" }] } });
    const parentRefs = { items: { properties: { kind: { default: "Gateway" } } } };
    const defaults = { properties: { spec: { properties: { parentRefs } } } };
    const { request } = review(manifest, {}, defaults, { peer: {} }).request.post.body;
    expect(request.dryRun).toBe(true);
    expect(request.object).toEqual({ spec: { parentRefs: [{ name: "a", kind: "Gateway" }, { kind: "Service" }] } });
  });

  test("that the validator could not read is no verdict on the object", () => {
    expect(() => keepReview({ response: { allowed: false, uid: "" } }, "ours", "validator", {})).toThrow("no answer");
  });
});

describe("a validator's remark and the local faults", () => {
  const faults = [
    "spec.routes[0].name",
    "spec.routes[1].timeout",
    "spec.routes[2].timeout",
    "spec.retryBudget.ttl",
  ].map((field) => ({
    layer: "validator",
    field,
    problem: "is wrong",
  }));
  const merged = (text: string) => merge([{ field: "", text }], faults, { layer: "validator", source: "dry run" });

  test.each([
    ['ServiceProfile "timeout.shop" has a route with no name', "spec.routes[0].name"],
    ['ServiceProfile "name.shop" has a route with an invalid timeout', "spec.routes[1].timeout"],
    ['ServiceProfile "web" RetryBudget: time: invalid duration', "spec.retryBudget.ttl"],
  ])("%s is said once, of %s", (text, field) => {
    expect(merged(text)).toHaveLength(faults.length);
    expect(merged(text)[0].field).toBe(field);
  });

  test("a remark on something else hides no local fault", () => {
    expect(merged('ServiceProfile "web" has a route with an invalid condition').map(({ field }) => field)).toEqual([
      "",
      ...faults.map(({ field }) => field),
    ]);
  });
});

test("what a later layer misses because a field is misspelt is not said again", () => {
  const said = (layer: string, field: string, text = "") => ({ layer, field, said: { text } });
  const slip = said("unknown-field", "spec.routes[0].nam");
  const echoes = [said("schema", "spec.routes[0].name", "Required value"), said("validator", "")];
  const others = [said("schema", "spec.routes[1].name", "Required value"), said("validator", "spec.routes[0].timeout")];
  expect(withoutEchoes([slip, ...echoes, ...others])).toEqual([slip, ...others]);
  expect(withoutEchoes(echoes)).toEqual(echoes);
});

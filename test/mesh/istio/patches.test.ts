import { describe, expect, test } from "vitest";
import { mentionIn } from "../../../src/mesh/istio/nack/mentions.js";
import { complaintsIn } from "../../../src/mesh/istio/nack/text.js";
import { patched } from "../../../src/mesh/istio/patches/apply.js";
import { footprintOf, writerOf } from "../../../src/mesh/istio/patches/footprint.js";
import { pendingIn } from "../../../src/mesh/istio/patches/pending.js";

const routes = [{ name: "default", match: { prefix: "/" }, route: { cluster: "web", timeout: "0s" } }];
const held = [{ type: "rds", name: "80", body: { name: "80", virtual_hosts: [{ name: "web:80", routes }] } }];
const ROUTE = ["virtual_hosts", 0, "routes", 0];
const onRoute = (operation, value, route = undefined) => ({
  applyTo: "HTTP_ROUTE",
  operation,
  value,
  match: { routeConfiguration: { vhost: { name: "web:80", route } } },
});
const routesAfter = (...patches) => patched(held, patches)[0].body.virtual_hosts[0].routes;

function writer(patches, ...path) {
  const resources = patched(held, patches);
  const prints = patches.flatMap((patch) => footprintOf(patch, resources));
  const found = writerOf(prints, { resource: resources[0], path: [...ROUTE, ...path] });
  return found && [patches.indexOf(found.patch), ...found.from];
}

describe("patches", () => {
  const [short, long] = ["1s", "9s"].map((timeout) => onRoute("MERGE", { route: { timeout } }));
  const gone = onRoute("MERGE", { direct_response: { status: 410 } });
  const first = onRoute("INSERT_FIRST", { name: "first", direct_response: { status: 404 } });

  test("a merge keeps the other fields, and clears the rest of a oneof", () => {
    expect(routesAfter(short)[0].route).toEqual({ cluster: "web", timeout: "1s" });
    expect(Object.keys(routesAfter(gone)[0])).toEqual(["name", "match", "direct_response"]);
  });

  test("an insertion needs what it is to stand beside", () => {
    const after = (name) => routesAfter(onRoute("INSERT_AFTER", { name: "new" }, { name })).map((each) => each.name);
    expect([after("default"), after("other")]).toEqual([["default", "new"], ["default"]]);
  });

  test("a value is the last patch's that wrote it", () => {
    expect(writer([short, long], "route", "timeout")).toEqual([1, "route", "timeout"]);
    expect(writer([short, gone], "direct_response")).toEqual([1, "direct_response"]);
    expect(writer([short, first], "direct_response", "status")).toEqual([1, "direct_response", "status"]);
  });

  test("a patch that changes one field of a route has not written the route", () => {
    expect([writer([short]), writer([short], "route", "cluster")]).toEqual([undefined, undefined]);
  });

  test("a patch is pending while it does not show, unless a later one overwrote it", () => {
    expect(pendingIn([short, long, first], patched(held, [short, long]))).toEqual([first]);
  });
});

describe("a rejection's text", () => {
  test("has one complaint for one fault in several clusters", () => {
    const text =
      "Error adding/updating cluster(s) outbound|80||a: no, never: x, outbound|80||b: no, never: x, outbound|80||c: y";
    expect(complaintsIn(text)).toEqual([
      { names: ["outbound|80||a", "outbound|80||b"], reason: "no, never: x" },
      { names: ["outbound|80||c"], reason: "y" },
    ]);
  });

  test.each([
    ["Duplicate entry of domain web in route 80", { domains: ["web.shop", "WEB"] }, ["domains", 1]],
    ["Duplicate entry of domain web.shop in route 80", { domains: ["web"], route: { timeout: "1s" } }, undefined],
    [
      "RingHashLbConfigValidationError.MinimumRingSize: too large",
      { ringHash: { minimumRingSize: 9 } },
      ["ringHash", "minimumRingSize"],
    ],
    ["Not supported field in StreamInfo: CLIENT", { set: { a: "%HOST%", b: "%CLIENT%" } }, ["set", "b"]],
    ["invalid perl operator: (?!", { a: { regex: "a.*" }, b: { regex: "(?!a)" } }, ["b", "regex"]],
  ])("%s points to a field or to none", (reason, value, path) => {
    expect(mentionIn(reason, value)?.path).toEqual(path);
  });
});

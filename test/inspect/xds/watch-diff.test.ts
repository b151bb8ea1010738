import { expect, test } from "vitest";
import { fieldChanges } from "../../../src/inspect/xds/watch-diff.js";
import { endpoints, routes } from "../../support/xds-shop.js";

const fields = (before, after) => fieldChanges(before, after).map(({ field }) => field);
const ROUTES = "virtual_hosts.all.routes";

test("an order that means nothing is no change", () => {
  const host = (name, ...domains) => ({ name, domains });
  expect(fields(endpoints("a", 1, 2), endpoints("a", 2, 1))).toEqual([]);
  expect(
    fields({ virtual_hosts: [host("a", "x", "y"), host("b")] }, { virtual_hosts: [host("b"), host("a", "y", "x")] }),
  ).toEqual([]);
  expect(fields({ a: 1, b: 2 }, { b: 2, a: 1 })).toEqual([]);
});

test("an order that decides is one", () => {
  expect(fields(routes("a", "b"), routes("b", "a"))).toEqual([`${ROUTES} (order)`]);
  expect(fields(routes("a"), routes("b", "a"))).toEqual([`${ROUTES}["/b*"]`, `${ROUTES} (order)`]);
  expect(fields(routes("a"), routes("a", "b"))).toEqual([`${ROUTES}["/b*"]`]);
  expect(fields({ clusters: ["a", "b"] }, { clusters: ["b", "a"] })).toEqual(["clusters (order)"]);
});

test("a change inside an item is named by the item", () => {
  const drained = endpoints("a", 2, 1);
  drained.endpoints[0].lb_endpoints[0].health_status = "DRAINING";
  expect(fieldChanges(endpoints("a", 1, 2), drained)).toEqual([
    { field: 'endpoints["north/a"].lb_endpoints["127.0.0.1:2"].health_status', before: "HEALTHY", after: "DRAINING" },
  ]);
});

test("items that cannot be told apart go by their index, and free JSON is only data", () => {
  expect(fields(endpoints("a", 1), endpoints("a", 1, 1))).toEqual(['endpoints["north/a"].lb_endpoints[1]']);
  const metadata = (value) => ({
    metadata: { routes: [{ match: { headers: value } }], endpoints: [{ locality: null, value }] },
  });
  expect(fields(metadata(1), metadata(2))).toEqual(["metadata.routes[0].match.headers", "metadata.endpoints[0].value"]);
});

import { expect, test } from "vitest";
import { resourceOf } from "../../../src/evidence/envoy/resources.js";
import { Redactor } from "../../../src/evidence/redactor.js";
import { configOf } from "../../../src/mesh/envoy/config.js";
import { traceCall } from "../../../src/mesh/envoy/trace/trace.js";
import { JWT_CASES, jwtListener } from "../../support/jwt-cases.js";

function traced({ headers, path }, listener = jwtListener()) {
  const redactor = new Redactor();
  const url = new URL(path, "http://shop.test");
  const query = new URLSearchParams(redactor.sent([...url.searchParams]));
  const sent = redactor.sent(Object.entries(headers));
  const request = { method: "GET", authority: url.host, path: `${url.pathname}?${query}`, headers: sent, http2: false };
  const resource = resourceOf("lds", listener, redactor);
  const config = configOf({ resources: [resource], complete: [] });
  return { redactor, resource, request, trace: traceCall({ port: 0, tls: [], request }, { config }) };
}

test.each(JWT_CASES)("$name gets $status, and is not stored", (each) => {
  const { trace, resource, request, redactor } = traced(each);
  expect([trace.ending?.status, trace.unknown, trace.stream.doubts]).toEqual([each.status, undefined, []]);
  expect(JSON.stringify([resource, request])).not.toMatch(/s3cr3t|eyJ/);
  expect(resourceOf("lds", jwtListener(), redactor)).toEqual(resource);
});

test("keys that Envoy fetches itself leave the signature unknown, and an expired token still fails", () => {
  const remote = (name) => {
    const listener = jwtListener();
    const { login } = listener.filter_chains[0].filters[0].typed_config.http_filters[0].typed_config.providers;
    Object.assign(login, { local_jwks: undefined, remote_jwks: {} });
    const { ending, stream } = traced(
      JWT_CASES.find((each) => each.name === name),
      listener,
    ).trace;
    return [ending.status, ...stream.doubts.map(({ what }) => what)];
  };
  expect(remote("another key")).toEqual([200, "jwt signature"]);
  expect(remote("an expired token")).toEqual([401]);
});

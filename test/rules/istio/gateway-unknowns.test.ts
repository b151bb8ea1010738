import { expect, test } from "vitest";
import { ask, examineIstioWorld, recorded, saw } from "../../support/istio-world.js";

const noStatus = ask((question) => {
  question.status = undefined;
});
const reportOf = (name: string, ...steps) => examineIstioWorld(recorded(`${name}.tenant`), ...steps).report;

test.each([
  ["no status", noStatus],
  ["200", saw(200)],
  ["the application's 404", saw(404)],
  ["the application's 503", saw(503)],
])("a working route on a gateway that cannot be read is unknown, with %s", (_, status) => {
  expect(reportOf("healthy-ingress-http", status)).toMatchObject({ verdict: "unknown", findings: [] });
});

test.each([
  ["gateway-secret", /Secret web-tls/],
  ["gateway-shared-subset", /subset v1/],
  ["gateway-shared-backend-denies", /the one that is declared/],
])("%s is only a suspicion without a status that fits", (name, suspicion) => {
  for (const status of [noStatus, saw(200)]) {
    const { findings, unknowns } = reportOf(name, status);
    expect(findings).toEqual([]);
    expect(unknowns.map(({ why }) => why)).toContainEqual(expect.stringMatching(suspicion));
  }
});

test("the backend's own proxy names the policy that denies the gateway", () => {
  const [finding] = reportOf("gateway-shared-backend-denies").findings;
  expect(finding).toMatchObject({ axis: "policy", culprit: { kind: "AuthorizationPolicy", name: "callers" } });
});

test("a tcp:// target on a TLS server is unknown, since it may start TLS", () => {
  const asTcp = ask(({ target }) => Object.assign(target, { scheme: "tcp", protocol: "tcp" }));
  const { findings, unknowns } = reportOf("healthy-gateway-https", noStatus, asTcp);
  expect(findings).toEqual([]);
  expect(unknowns.map(({ what }) => what)).toContain("gateway protocol");
});

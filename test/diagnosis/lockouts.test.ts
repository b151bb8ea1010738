import { describe, expect, test } from "vitest";
import { istio, meshed, SHOP } from "../support/istio-objects.js";
import * as w from "../support/world.js";
import { outlineOf, validateIn } from "../support/world-change.js";

describe("Linkerd", () => {
  const earlier = (client_id: string, route_name = "default") =>
    w.metric("web-0", "inbound_http_authz_allow_total", { target_port: 8080, client_id, route_name }, 12);
  const calling = (client_id: string, route?: string) =>
    w.all(
      earlier(client_id, route),
      w.metric("web-0", "request_total", { direction: "inbound", target_port: 8080, client_id }, 12),
    );
  const [client, batch] = [w.identity("client"), w.identity("batch", "store")];
  const onlyClient = w.allowIdentities([client]);
  const LOCKED = "linkerd/callers-locked-out";

  test.each<[string, w.Step[], w.Step[], ...string[]]>([
    ["a Server alone", [calling(client)], [w.server()], `error ${LOCKED} Server/web`],
    ["a Server that admits the caller", [calling(client)], [w.server(), onlyClient]],
    [
      "a Server on another port",
      [calling(client), w.deploy("web", { ports: { http: 8080, admin: 9090 } })],
      [w.server("web", { port: 9090 })],
    ],
    [
      "a list that loses a name",
      [calling(batch), w.server(), w.allowIdentities([client, batch])],
      [onlyClient],
      `error ${LOCKED} MeshTLSAuthentication/callers`,
    ],
    [
      "a caller's new account",
      [calling(client), w.server(), onlyClient],
      [w.deploy("client", { account: "default" })],
      `error ${LOCKED} Deployment/client`,
    ],
    [
      "a caller's new account, which the same files admit",
      [calling(client), w.server(), onlyClient],
      [w.deploy("client", { account: "front" }), w.allowIdentities([w.identity("front")])],
    ],
    ["a caller that is locked out already", [calling(batch), w.server()], [onlyClient]],
    [
      "a caller that has gone quiet",
      [earlier(batch)],
      [w.server(), onlyClient],
      `warning ${LOCKED} MeshTLSAuthentication/callers`,
    ],
    [
      "callers with no identity",
      [calling("")],
      [w.server(), onlyClient],
      `error ${LOCKED} MeshTLSAuthentication/callers`,
    ],
    [
      "callers whose address is not known",
      [calling("")],
      [w.server(), w.allowNetworks([{ cidr: "192.168.0.0/24" }])],
      `warning ${LOCKED} NetworkAuthentication/callers`,
    ],
    [
      "the kubelet, which keeps its route",
      [w.deploy("web", { probe: "/ready" }), calling("", "probe"), calling(client)],
      [w.server(), onlyClient],
    ],
    [
      "a route that ousts the kubelet's",
      [w.deploy("web", { probe: "/ready" }), calling(client)],
      [w.server(), onlyClient, w.serverRoute("books", [w.prefix("/books")])],
      `error ${LOCKED} HTTPRoute/books`,
    ],
    [
      "a label that brings pods under a Server",
      [calling(client), w.server("web", { podSelector: { matchLabels: { tier: "closed" } } })],
      [w.deploy("web", { labels: { app: "web", tier: "closed" } })],
      `error ${LOCKED} Deployment/web`,
    ],
  ])("%s", (_, live, files, ...outline) => {
    expect(outlineOf(validateIn(live, files))).toEqual(outline);
  });

  test("it lists those that would be locked out, and no other", () => {
    const [{ message, evidence }] = validateIn([calling(client), calling(batch)], [w.server(), onlyClient]).findings;
    expect(message).toMatch(/would lock out batch\.store:/);
    expect(evidence.map(({ detail }) => detail)).toEqual([
      "has admitted 12 requests of batch.store, some in the last ten minutes",
    ]);
  });

  test("metrics that cannot be read are never a pass", () => {
    expect(validateIn([calling(client), w.fault(/^metrics /, "timeout")], [w.server()]).verdict).toBe("unknown");
  });
});

describe("Istio", () => {
  const principal = (account: string) => `cluster.local/ns/shop/sa/${account}`;
  const calling = (name: string, isMeshed = true) =>
    w.stat(
      "web-0",
      `istiocustom.istio_requests_total.reporter.destination.source_workload.${isMeshed ? name : "unknown"}.source_workload_namespace.shop.source_principal.${isMeshed ? `spiffe://${principal(name)}` : "unknown"}.source_app.${name}.response_code.200`,
      7,
    );
  const policy = (action: string, rule, meta = {}) =>
    istio("AuthorizationPolicy", "callers", { selector: { matchLabels: { app: "web" } }, action, rules: [rule] }, meta);
  const from = (account: string) => ({ from: [{ source: { principals: [principal(account)] } }] });
  const onAdmin = { to: [{ operation: { ports: ["8080"], paths: ["/admin"] } }] };
  const strict = istio("PeerAuthentication", "default", { mtls: { mode: "STRICT" } });

  test.each<[string, w.Step[], w.Step, string?]>([
    ["an ALLOW rule for another", [calling("client")], policy("ALLOW", from("web")), "client.shop: no ALLOW rule"],
    [
      "the same, for the whole mesh",
      [calling("client")],
      policy("ALLOW", from("web"), { namespace: "istio-system" }),
      "client.shop: no ALLOW rule",
    ],
    ["an ALLOW rule for some of its calls", [calling("client")], policy("ALLOW", { ...from("client"), ...onAdmin })],
    ["a dry run", [calling("client")], policy("ALLOW", from("web"), { annotations: { "istio.io/dry-run": "true" } })],
    ["a DENY rule for all its calls", [calling("client")], policy("DENY", from("client")), "client.shop: a DENY rule"],
    ["a DENY rule for some of them", [calling("client")], policy("DENY", { ...from("client"), ...onAdmin })],
    [
      "a caller's new account",
      [calling("client"), policy("ALLOW", from("client"))],
      meshed("client", { account: "default" }),
      "Deployment client under the account default: no ALLOW rule",
    ],
    ["STRICT, with a meshed caller", [calling("client")], strict],
    [
      "STRICT, with a plaintext one",
      [calling("client"), calling("legacy", false)],
      strict,
      "clients with no identity: it would take only mTLS",
    ],
  ])("%s", (_, live, file, words) => {
    const { findings, unknowns } = validateIn([SHOP, ...live], [file]);
    expect([...findings.map(({ rule, message }) => `${rule} ${message}`), ...unknowns]).toEqual(
      words ? [expect.stringContaining(`istio/callers-locked-out Deployment web would lock out ${words}`)] : [],
    );
  });

  test("without Istio's counters it is not checked", () => {
    const { verdict, notChecked } = validateIn([SHOP], [policy("ALLOW", from("web"))]);
    expect([verdict, notChecked.map(({ what }) => what)]).toEqual(["healthy", expect.arrayContaining(["callers"])]);
  });
});

import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Mesh } from "./lab.js";
import { networking, openShop, policy, profile, route, type Shop, security, sendTo, WEB } from "./shop.js";

// What validate says of a change beforehand, what the real call then does, and what gate says afterwards.

interface Change {
  name: string;
  objects: string[];
  /** The real call's status once it is applied. */
  status?: string;
  url?: string;
  /** "RULE KIND/NAME", without the mesh. */
  foreseen?: string;
  /** The same, where that is not what was foreseen. */
  gated?: string;
  expects?: string;
}

const filter = (patch: string) =>
  networking("EnvoyFilter", "tweak", `workloadSelector: {labels: {app: client}}, configPatches: [${patch}]`);
const SERVER = policy("Server", "web", "podSelector: {matchLabels: {app: web}}, port: http");
const TO_SERVER = "group: policy.linkerd.io, kind: Server, name: web";
const admit = (account: string) =>
  policy(
    "AuthorizationPolicy",
    "callers",
    `targetRef: {${TO_SERVER}}, requiredAuthenticationRefs: [{kind: ServiceAccount, name: ${account}}]`,
  );

const CHANGES: Record<Mesh, (ns: string) => Change[]> = {
  linkerd: (ns) => [
    {
      name: "a good route",
      objects: [sendTo("linkerd", "web-v2")],
      expects: "backend: web-v2, allowed: true, timeout: 3s, retries: 0",
    },
    {
      name: "a route with every feature",
      objects: [
        route(
          WEB,
          `{matches: [{path: {type: RegularExpression, value: "/a.*"}, method: GET, headers: [{name: X-A, value: b}], queryParams: [{name: q, value: r}]}],
            filters: [{type: RequestRedirect, requestRedirect: {hostname: other, statusCode: 301, path: {type: ReplaceFullPath, replaceFullPath: /b}}}]},
           {filters: [{type: ResponseHeaderModifier, responseHeaderModifier: {set: [{name: X-B, value: s3cr3t}], remove: [x-c]}}],
            backendRefs: [{name: web-v1, port: 80, weight: 9, filters: [{type: RequestHeaderModifier, requestHeaderModifier: {add: [{name: x-d, value: e}]}}]}, {name: web-v2, port: 80}]}`,
        ),
      ],
      expects: "backend: {web-v1: 90, web-v2: 10}, timeout: none",
    },
    { name: "a Server that admits the caller", objects: [SERVER, admit("client")], expects: "allowed: true" },
    {
      name: "a missing backend",
      objects: [sendTo("linkerd", "web-v3")],
      status: "500",
      foreseen: "backend-invalid HTTPRoute/web",
    },
    {
      name: "a route for no Service",
      objects: [route(WEB.replace("web", "wbe"), "{}")],
      foreseen: "route-not-accepted HTTPRoute/web",
    },
    {
      name: "a regex that the proxy discards",
      objects: [
        profile(
          `web.${ns}.svc.cluster.local`,
          'routes: [{name: slow, condition: {pathRegex: "/delay/(?!x).*"}, timeout: 100ms}]',
        ),
      ],
      url: "http://web/delay/400",
      foreseen: "profile-regex-invalid ServiceProfile/web",
    },
    {
      name: "a Server that locks the caller out",
      objects: [SERVER, admit("web")],
      status: "403",
      foreseen: "callers-locked-out AuthorizationPolicy/callers",
      expects: "allowed: true",
      gated: "request-denied AuthorizationPolicy/callers",
    },
    {
      name: "an unexpected backend",
      objects: [sendTo("linkerd", "web-v1")],
      expects: "backend: web-v2",
      gated: "expectation-unmet HTTPRoute/web",
    },
  ],
  istio: (ns) => [
    {
      name: "a good route",
      objects: [sendTo("istio", "web-v2")],
      expects: "backend: web-v2, allowed: true, timeout: 3s, retries: 2",
    },
    {
      name: "a good HTTPRoute",
      objects: [route(WEB.replace("core", '""'), "{backendRefs: [{name: web-v1, port: 80}]}")],
      expects: "backend: web-v1",
    },
    {
      name: "a new Service, and a subset",
      objects: [
        "{apiVersion: v1, kind: Service, metadata: {name: site}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: http}]}}",
        networking("DestinationRule", "site", "host: site, subsets: [{name: v1, labels: {version: v1}}]"),
        networking("VirtualService", "web", "hosts: [web], http: [{route: [{destination: {host: site, subset: v1}}]}]"),
      ],
      expects: "backend: site/v1",
    },
    {
      name: "a listener that Envoy rejects",
      objects: [
        filter(
          "{applyTo: LISTENER, match: {context: SIDECAR_INBOUND}, patch: {operation: MERGE, value: {listener_filters: [{name: envoy.filters.listener.proxy_protocol}]}}}",
        ),
      ],
      foreseen: "config-rejected EnvoyFilter/tweak",
    },
    {
      name: "a route table that Envoy rejects",
      objects: [
        filter(`{applyTo: VIRTUAL_HOST, match: {context: SIDECAR_OUTBOUND, routeConfiguration: {name: "80"}},
          patch: {operation: ADD, value: {name: legacy, domains: [WEB.${ns}.svc.cluster.local], routes: [{match: {prefix: /}, direct_response: {status: 410}}]}}}`),
      ],
      foreseen: "config-rejected EnvoyFilter/tweak",
    },
    {
      name: "a route for no host",
      objects: [
        networking(
          "VirtualService",
          "web",
          "hosts: [wbe], http: [{timeout: 0.1s, route: [{destination: {host: web}}]}]",
        ),
      ],
      url: "http://web/delay/400",
      foreseen: "virtual-service-unused VirtualService/web",
    },
    {
      name: "a missing subset",
      objects: [
        networking("VirtualService", "web", "hosts: [web], http: [{route: [{destination: {host: web, subset: v3}}]}]"),
      ],
      status: "503",
      foreseen: "subset-undefined VirtualService/web",
    },
    {
      name: "a policy that locks the caller out",
      objects: [
        security(
          "AuthorizationPolicy",
          "callers",
          `selector: {matchLabels: {app: web}}, rules: [{from: [{source: {principals: [cluster.local/ns/${ns}/sa/web]}}]}]`,
        ),
      ],
      status: "403",
      expects: "allowed: true",
      gated: "request-not-allowed AuthorizationPolicy/callers",
    },
    {
      name: "an unexpected timeout",
      objects: [sendTo("istio", "web-v1")],
      expects: "timeout: 5s",
      gated: "expectation-unmet VirtualService/web",
    },
  ],
};

describe.each<Mesh>(["linkerd", "istio"])("%s", (mesh) => {
  let shop: Shop;
  beforeAll(async () => {
    shop = await openShop(mesh, "foresight");
    await shop.sh("retry gives 200; always 200");
  }, 300_000);
  afterAll(() => shop.close(), 300_000);

  const outcome = ({ exitCode, found }) => ({
    exitCode,
    found: found.slice(0, exitCode === 1 ? 1 : undefined).map((each) => each.replace(/^\w+\//, "")),
  });
  const wanted = (finding?: string) => ({ exitCode: finding ? 1 : 0, found: finding ? [finding] : [] });

  test.each(CHANGES[mesh](`${mesh}-foresight`))(
    "$name",
    async ({ objects, status = "200", url = "http://web/", foreseen, gated = foreseen, expects }) => {
      const file = shop.file("change.yaml", ...objects);
      const calls = expects
        ? ["--expect", shop.file("calls.yaml", `[{from: deploy/client, url: "http://web/", ${expects}}]`)]
        : [];
      const before = await shop.judge(["validate", "-f", file]);
      expect.soft(outcome(before)).toEqual(wanted(foreseen));
      await shop.kubectl("apply", "-f", file);
      try {
        const saved = `${shop.folder}/gate.json`;
        const after = await shop.judge(["gate", "-f", file, ...calls, "--timeout", "40s", "--save", saved]);
        expect.soft(outcome(after)).toEqual(wanted(gated));
        expect.soft(after.elapsedMs).toBeLessThan(30_000);
        const replayed = await shop.ask(["replay", saved, "-o", "json"]);
        expect.soft({ ...JSON.parse(replayed.stdout), source: 0 }).toEqual({ ...after.report, source: 0 });
        expect.soft(before.stdout + after.stdout).not.toContain("s3cr3t");
        // An open connection serves one more request under the old rules.
        expect(await shop.sh(`url=${url}; send >/dev/null; send >/dev/null; send >/dev/null; send`)).toBe(status);
      } finally {
        await shop.kubectl("delete", "-f", file);
        expect.soft(outcome(await shop.judge(["gate", "-f", file, "--absent", "--timeout", "40s"]))).toEqual(wanted());
      }
    },
  );
});

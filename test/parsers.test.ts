import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { dump } from "js-yaml";
import { describe, expect, test } from "vitest";
import { parseEntry } from "../src/change/history/entry.js";
import { parseCall, parseHeader, parseStatus } from "../src/commands/call-target.js";
import { parseExpectations } from "../src/commands/change/expectation-file.js";
import { parseIgnore } from "../src/commands/ignore-file.js";
import { parseLabelSelector } from "../src/commands/label-selector.js";
import { parseService, parseWorkload } from "../src/commands/names.js";
import { parseKubeDocuments } from "../src/commands/validate/documents.js";
import { parseDocuments } from "../src/commands/xds/documents.js";
import { envoyStats } from "../src/evidence/envoy/admin.js";
import { istiodLog, proxyLog } from "../src/evidence/istio/logs.js";
import { Metrics } from "../src/evidence/metrics.js";
import { parseRecording } from "../src/evidence/recording.js";
import { Redactor } from "../src/evidence/redactor.js";
import { parseClusterName } from "../src/mesh/istio/declared.js";
import { parsePrincipal } from "../src/mesh/istio/inventory/policy-rules.js";
import { parseAuthority } from "../src/mesh/kube/services.js";
import { parsePolicyDuration, parseRetry } from "../src/mesh/linkerd/annotations.js";
import { parseNetwork } from "../src/mesh/write/networks.js";
import { parseGoDuration } from "../src/support/duration.js";
import { Unmodelled, UserFacingError } from "../src/support/errors.js";
import { fieldAt, stepsOf } from "../src/support/field-path.js";
import { parseJwks, parseJwt } from "../src/support/jwt.js";
import { luaSyntaxErrorLine } from "../src/support/lua.js";
import { pemCertificates } from "../src/support/pem.js";
import { compileRe2 } from "../src/support/re2.js";

// The protobuf decoder, Rust's regexes, label selectors and addresses have their properties beside their other tests.

const SEEDED = { seed: 1, numRuns: 300 };
const redactor = new Redactor();
const [ENTRY] = readdirSync("test/change/history-format-1");
const STORED_VERSION = {
  id: ENTRY.replace(".json", ""),
  text: readFileSync(`test/change/history-format-1/${ENTRY}`, "utf8"),
};
const POD = { metadata: { name: "web", namespace: "shop" }, spec: { containers: [] } };
const encoded = (value: object) => Buffer.from(JSON.stringify(value)).toString("base64url");
const LOG =
  "2026-01-01T00:00:00.000Z\twarning\tenvoy config x.cc:1\tgRPC config for type.googleapis.com/envoy.config.listener.v3.Listener rejected: no\tthread=1\n" +
  '{"time":"2026-01-01T00:00:01Z","scope":"ads","msg":"ADS:LDS: ACK ERROR web.shop-3 Internal:no"}\n';

/** Each parser, and a text that it accepts. */
const PARSERS: Record<string, [(text: string) => unknown, string]> = {
  call: [(text) => parseCall(text, undefined, [], redactor), "http://ann:x@web.shop:80/a/../b%20c?token=1&d=%41#e"],
  "gRPC call": [(text) => parseCall(text, "POST", [], redactor), "grpc://[fd00::1]:9090/shop.Books/List"],
  cookies: [(text) => parseCall("web", "GET", [text], redactor), 'Cookie: a=1; b="2"'],
  header: [parseHeader, "X-Canary: 1"],
  status: [(text) => parseStatus(text, "grpc"), "UNAVAILABLE"],
  workload: [(text) => parseWorkload(text, "shop"), "deployments.apps/web.shop"],
  Service: [(text) => parseService(text, "shop"), "svc/web.shop.svc.cluster.local:http"],
  ignore: [parseIgnore, "linkerd/scaled-to-zero=deploy/shop/web"],
  selector: [parseLabelSelector, "app in (a, b),!old,tier!=db"],
  expectations: [
    (text) => parseExpectations(text, "f", { namespace: "shop", redactor }),
    '- {from: deploy/a, url: "http://web/", headers: {a: "1"}, backend: {x: 9, y: 1}, timeout: 2s, retries: 1}\n',
  ],
  manifests: [
    (text) => parseKubeDocuments(text, "f").map(({ lineOf }) => lineOf(["spec", "a", 0])),
    "---\nkind: A # b\nmetadata: &m {name: x}\nspec:\n  a:\n  - <<: *m\n    b: |\n      c\n---\n{}\n",
  ],
  "Envoy's files": [(text) => parseDocuments(text, "f"), "a: &x [0x1f, on, 1e3, '2']\nb: !ignore {c: *x}\n"],
  recording: [
    (text) => [...parseRecording(text, "f").entries.values()].map((entry) => entry.read()),
    readFileSync("test/recordings/write/istio-write-sound.tenant.json", "utf8"),
  ],
  "history entry": [(text) => parseEntry(text, STORED_VERSION.id), STORED_VERSION.text],
  metrics: [(text) => new Metrics(text).series("m"), '# TYPE m\nm{a="b\\"}",c=""} 1e3 17\nm 2\n'],
  "Envoy's stats": [
    (text) => envoyStats({ address: "a:1" }).keep(`a: 1\n${text}`, redactor),
    'server.live: 1\ncluster.a|80||b.x: 2\ncds.version_text: "v1"\n',
  ],
  "proxy's log": [(text) => proxyLog(POD).keep(text, redactor), LOG],
  "istiod's log": [(text) => istiodLog(POD).keep(text, redactor), LOG],
  "cluster name": [parseClusterName, "outbound|80|v1|web.shop.svc.cluster.local"],
  principal: [parsePrincipal, "cluster.local/ns/shop/sa/web"],
  authority: [(text) => parseAuthority(text, "cluster.local"), "web-0.web.shop.svc.cluster.local.:80"],
  "Go's duration": [parseGoDuration, "-1h2.5m3ms"],
  "Linkerd's duration": [parsePolicyDuration, "1500ms"],
  "retry annotation": [(text) => parseRetry({ "retry.linkerd.io/http": text }, false), "5xx,gateway-error,400-404"],
  network: [parseNetwork, "fd00::/8"],
  JWT: [parseJwt, `${encoded({ alg: "RS256", kid: "a" })}.${encoded({ iss: "b", aud: ["c"], exp: 1 })}.AAAA`],
  JWKS: [parseJwks, '{"keys": [{"kty": "oct", "k": "AAAA"}]}'],
  Lua: [
    luaSyntaxErrorLine,
    'function f(h) --[[a]] local t = {1, ["b"] = [=[c]=]}\nif #t > 0x1 then return h:g() end end',
  ],
  PEM: [pemCertificates, "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"],
  RE2: [compileRe2, "(?i)^/a(?P<b>[[:alpha:]\\d]{1,3})*\\Q.\\E$"],
  "field path": [stepsOf, 'spec.a[0]["b.c\\"d"]'],
};

const SPLINTERS = fc.oneof(
  fc.string({ unit: fc.constantFrom(..." \t\n\r\0\"'\\/%:.,=&?#@*!|<>-[]{}()09e"), maxLength: 3 }),
  fc.string({ unit: "binary", maxLength: 2 }),
  fc.constantFrom("__proto__", "constructor", "null", "\ud800", "9".repeat(400)),
);

/** Up to three places are cut out, or written over. */
const damaged = (text: string) =>
  fc
    .array(fc.tuple(fc.nat(text.length), fc.oneof(fc.nat(2), fc.nat(text.length)), SPLINTERS), {
      minLength: 1,
      maxLength: 3,
    })
    .map((edits) => edits.reduce((whole, [at, lost, put]) => whole.slice(0, at) + put + whole.slice(at + lost), text));

test.each(Object.entries(PARSERS))("%s: damaged text is read, or refused in the user's terms", (_, [parse, sample]) => {
  expect(() => parse(sample)).not.toThrow();
  fc.assert(
    fc.property(damaged(sample), (text) => {
      try {
        parse(text);
      } catch (thrown) {
        if (!(thrown instanceof UserFacingError || thrown instanceof Unmodelled)) throw thrown;
      }
    }),
    SEEDED,
  );
});

describe("what is written is read back", () => {
  const name = fc.stringMatching(/^[a-z]([a-z0-9-]{0,8}[a-z0-9])?$/);
  const port = fc.integer({ min: 1, max: 65_535 });
  const holds = (...parts) => fc.assert(fc.property(...parts), SEEDED);

  test("names", () =>
    holds(name, name, port, (name, namespace, port) => {
      const host = `${name}.${namespace}.svc.cluster.local`;
      expect(parseWorkload(`sts/${name}.${namespace}`, "other")).toEqual({ kind: "StatefulSet", name, namespace });
      expect(parseService(`svc/${host}:${port}`, "other")).toMatchObject({ name, namespace, port });
      expect(parseAuthority(`${host}:${port}`, "cluster.local")).toMatchObject({ name, namespace, port });
      expect(parseClusterName(`outbound|${port}|${name}|${host}`)).toMatchObject({ port, subset: name, host });
      expect(parsePrincipal(`a.b/ns/${namespace}/sa/${name}`)).toEqual({ domain: "a.b", namespace, account: name });
    }));

  test("a call, as a browser reads it", () =>
    holds(name, port, fc.webPath(), (host, port, path) => {
      const url = `http://${host}:${port}${path}`;
      expect(parseCall(url, undefined, [], redactor)).toMatchObject({ host, port, path: new URL(url).pathname });
    }));

  test("a field's path", () =>
    holds(fc.array(fc.oneof(fc.nat(99), fc.string({ minLength: 1 }))), (steps) => {
      expect(stepsOf(steps.reduce(fieldAt, ""))).toEqual(steps);
    }));

  test("any data, as YAML or as JSON, in a manifest or in Envoy's file", () => {
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.string(),
        fc.boolean(),
        fc.integer(),
        fc.array(tie("value")),
        fc.dictionary(name, tie("value")),
      ),
    }));
    holds(value, fc.boolean(), (spec, isJson) => {
      const text = isJson ? JSON.stringify({ spec }) : dump({ spec }, { forceQuotes: true });
      for (const parse of [parseKubeDocuments, parseDocuments]) expect(parse(text, "f")[0].value).toEqual({ spec });
    });
  });

  test("a damaged history entry is never another version", () => {
    const whole = parseEntry(STORED_VERSION.text, STORED_VERSION.id);
    holds(damaged(STORED_VERSION.text), (text) => {
      const read = parseEntry(text, STORED_VERSION.id);
      if (!("why" in read)) expect(read).toEqual(whole);
    });
  });

  test("a Lua error is on the line where it was put", () =>
    holds(
      fc.array(fc.constantFrom("local a = {1}", "f('--')", "-- end", "", "while a do end")),
      fc.nat(),
      (lines, at) => {
        const index = at % (lines.length + 1);
        expect(luaSyntaxErrorLine(lines.join("\n"))).toBeUndefined();
        expect(luaSyntaxErrorLine(lines.toSpliced(index, 0, "local = 1").join("\n"))).toBe(index + 1);
      },
    ));
});

import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { RE2JS } from "re2js";
import { describe, expect, test } from "vitest";
import { keepPod } from "../src/evidence/kube-redaction.js";
import { ROUTES } from "../src/evidence/linkerd/resources.js";
import { Metrics } from "../src/evidence/metrics.js";
import { isCredentialName, Redactor } from "../src/evidence/redactor.js";
import { formatDuration, parseGoDuration } from "../src/support/duration.js";
import { Unmodelled } from "../src/support/errors.js";
import {
  canonicalIp,
  cidrContains,
  hostPort,
  ipToBigInt,
  ipv4FromNumber,
  ipv6FromBigInt,
  splitHostPort,
} from "../src/support/ip.js";
import { isSlipFor } from "../src/support/nearest.js";
import { compileRe2 } from "../src/support/re2.js";
import { compileRustRegex } from "../src/support/rust-regex.js";
import { printable, shellCommand } from "../src/support/text.js";

const SEEDED = { seed: 1, numRuns: 200 };
const anyText = fc.string({ unit: "binary" });

test("a pattern is valid without being compiled only if it does compile", () => {
  const pieces = [..."a7/.-_^$*+?[]\\()", "a-z", "z-a", "0-9", "[^/]", "\\d", "\\.", "\\y", "{2}"];
  const compiles = (pattern) => {
    try {
      return Boolean(RE2JS.compile(pattern));
    } catch {
      return false;
    }
  };
  const patterns = fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((parts) => parts.join(""));
  fc.assert(
    fc.property(patterns, (pattern) => compileRe2(pattern).valid === compiles(pattern)),
    { ...SEEDED, numRuns: 5000 },
  );
});

describe("Rust's regex dialect", () => {
  // Each verdict is that of the regex crate 1.12.4, which the proxy uses.
  test.each([
    ...[
      "a(?=b)",
      "(?<!a)b",
      "(a)\\1",
      "/{id}",
      "a{,3}",
      "\\Qa\\E",
      "(a",
      "[a",
      "*a",
      "a\\Z",
      "[\\w-.]",
      "[a-z\\d-_]",
      "[a-\\d]",
      "[z-a]",
      "[^a-z9-0]",
      "b{2,1}",
    ].map((pattern) => [pattern, false]),
    ...[
      "a}",
      "\\{a\\}",
      "a{2,}",
      "b{2,2}",
      "[a-a]",
      "\\/a",
      "[\\w-]",
      "[-\\w]",
      "[\\w\\-.]",
      "[a-z-\\d]",
      "[[:alpha:]-x]",
      "(?i)a",
      "(?P<id>a)",
      "\\pL",
    ].map((pattern) => [pattern, true]),
  ])("%s is valid: %s", (pattern, valid) => {
    expect(compileRustRegex(pattern).valid).toBe(valid);
  });

  test.each(["(?x) a", "[a-z&&[^b]]", "\\u0041", "[]-a]"])("%s is not guessed at", (pattern) => {
    expect(() => compileRustRegex(pattern)).toThrow(Unmodelled);
  });

  test("the help for a pattern that only Rust accepts names the part", () => {
    expect(() => compileRustRegex("/a/**")).toThrow(expect.objectContaining({ help: expect.stringContaining("`**`") }));
  });

  test("a pattern that would backtrack for ever is matched at once", () => {
    expect(compileRustRegex("^(a+)+$").regex.test(`${"a".repeat(200)}!`)).toBe(false);
  });

  test("any pattern is valid, invalid or unmodelled", () => {
    const patterns = fc.string({ unit: fc.constantFrom(..."a1\\[](){}^$|*+?-,:<>=!pwP") });
    fc.assert(
      fc.property(patterns, (pattern) => {
        try {
          return typeof compileRustRegex(pattern).valid === "boolean";
        } catch (thrown) {
          return thrown instanceof Unmodelled;
        }
      }),
      SEEDED,
    );
  });
});

describe("durations", () => {
  test.each([
    ["1m30s", 90_000],
    ["1.5h", 5_400_000],
    [".5s", 500],
    ["-2ms", -2],
    ["1500us", 1.5],
    ["0", 0],
    ...["", "5", "1d", "s", "1 s", "1s-"].map((text) => [text, undefined]),
  ])("Go reads %j as %s", (text, ms) => {
    expect(parseGoDuration(text)).toBe(ms);
  });

  test("one under three minutes is printed exactly", () => {
    fc.assert(
      fc.property(fc.nat(179_999), (ms) => Math.round(parseGoDuration(formatDuration(ms))) === ms),
      SEEDED,
    );
  });
});

describe("addresses", () => {
  test.each([
    ["10.0.0.0/8", "10.255.0.1", true],
    ["10.0.0.0/8", "11.0.0.0", false],
    ["10.1.2.3/8", "10.9.9.9", true],
    ["10.0.0.1", "10.0.0.2", false],
    ["::/0", "10.0.0.1", false],
    ["fd00::/8", "fd12::1", true],
  ])("%s holds %s: %s", (cidr, ip, expected) => {
    expect(cidrContains(cidr, ip)).toBe(expected);
  });

  test.each(["web:", "web:0", "web:65536", "web:http", "web:80:80"])("%s has no usable port", (authority) => {
    expect(splitHostPort(authority).port).toBeNaN();
  });

  test("they survive the wire's form, and a port", () => {
    fc.assert(
      fc.property(fc.ipV4(), (ip) => ipv4FromNumber(Number(ipToBigInt(ip))) === ip),
      SEEDED,
    );
    fc.assert(
      fc.property(fc.ipV6(), (ip) => ipv6FromBigInt(ipToBigInt(ip)) === canonicalIp(ip)),
      SEEDED,
    );
    fc.assert(
      fc.property(fc.oneof(fc.ipV4(), fc.ipV6(), fc.domain()), fc.integer({ min: 1, max: 65_535 }), (host, port) => {
        expect(splitHostPort(hostPort(host, port))).toEqual({ host, port });
      }),
      SEEDED,
    );
  });
});

describe("text", () => {
  test.skipIf(process.platform === "win32")("a shell reads back the words of a command", () => {
    const words = ["", "~", "a b", "it's", "$HOME", "*", "a\nb", ...fc.sample(fc.string(), SEEDED)];
    const printed = execFileSync("sh", ["-c", shellCommand("printf", "%s\\0", ...words)], { encoding: "utf8" });
    expect(printed.split("\0").slice(0, -1)).toEqual(words);
  });

  test("printable text has no control character, and is otherwise whole", () => {
    expect(printable("é😀\u001b[2J\u202e")).toBe("é😀\\u001b[2J\\u202e");
    fc.assert(
      fc.property(anyText, (text) => !/\p{Cc}/u.test(printable(`${text}\u009b\r`))),
      SEEDED,
    );
  });

  test.each([
    ["wbe", "web", true],
    ["web-v3", "web-v2", false],
    ["web-old", "web", false],
    ["api", "web", false],
  ])("%s is a slip for %s: %s", (written, name, expected) => {
    expect(isSlipFor(written, name, [name])).toBe(expected);
  });

  test("a metric's label comes back as it was written", () => {
    fc.assert(
      fc.property(fc.string({ unit: fc.constantFrom(...'a"\\\n{}, =n') }), (value) => {
        const escaped = value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n");
        expect(new Metrics(`m{a="${escaped}",b="1"} 7`).series("m")).toEqual([
          { labels: { a: value, b: "1" }, value: 7 },
        ]);
      }),
      SEEDED,
    );
  });
});

describe("redaction", () => {
  test("credentials are told from ordinary names", () => {
    expect(["Authorization", "cookie", "x-api-key", "access_token"].filter((name) => !isCredentialName(name))).toEqual(
      [],
    );
    expect(["x-canary", "host", "author", "content-length"].filter(isCredentialName)).toEqual([]);
  });

  test("a digest is stable within one recording, and not across two", () => {
    const redactor = new Redactor();
    expect(redactor.digest("a")).toBe(redactor.digest("a"));
    expect(new Set([redactor.digest("a"), redactor.digest("b"), new Redactor().digest("a")]).size).toBe(3);
  });

  test.each([
    ["Bearer s3cr3t", false, true],
    ["Bearer other", false, false],
    ["Bearer .*", true, true],
    ["Basic .*", true, false],
  ])("a match on credential %s (regex: %s) still gives %s", (value, isRegex, matches) => {
    const redactor = new Redactor();
    const [[, sent]] = redactor.sent([["authorization", "Bearer s3cr3t"]]);
    const match = redactor.match("Authorization", value, isRegex);
    expect(match.value === sent).toBe(matches);
    expect(`${sent} ${match.value}`).not.toMatch(/Bearer|Basic/);
  });

  test("a pod and a route keep no secret", () => {
    const metadata = { name: "kept", annotations: { "kubectl.kubernetes.io/last-applied-configuration": "s3cr3t" } };
    const container = {
      args: ["s3cr3t"],
      env: [{ name: "TOKEN", value: "s3cr3t" }],
      livenessProbe: { httpGet: { path: "/live?t=s3cr3t", port: 80 } },
    };
    const containers = ["app", "linkerd-proxy", "linkerd-init"].map((name) => ({ name, ...container }));
    const filters = () => [{ requestHeaderModifier: { set: [{ name: "x", value: "s3cr3t" }] } }];
    const matches = [
      { headers: [{ name: "cookie", value: "s3cr3t" }], queryParams: [{ name: "key", value: "s3cr3t" }] },
    ];
    const rules = [{ matches, filters: filters(), backendRefs: [{ name: "web", filters: filters() }] }];
    const kept = [
      keepPod({ metadata, spec: { containers } }),
      ROUTES[0].keep({ metadata, spec: { rules } }, new Redactor()),
    ];
    expect(kept.map((object) => object.metadata.name)).toEqual(["kept", "kept"]);
    expect(JSON.stringify(kept)).not.toContain("s3cr3t");
  });
});

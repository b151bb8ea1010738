import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { checkChain } from "../../../src/mesh/linkerd/identity-chain.js";
import { DAY_MS } from "../../../src/support/duration.js";

// Made with openssl. "narrow" (pathlen:0), "lapsed" (one day) and "constrained" have the root's name and key;
// "impostor" has only its name. The leaf lasts 30 days.
const bundle = readFileSync("test/mesh/linkerd/identity-chain.pem", "utf8");
const pem = (name: string): string => bundle.split("# ").find((part) => part.startsWith(name)) ?? "";
const leaf = new X509Certificate(pem("leaf"));
const issuer = new X509Certificate(pem("issuer"));

function notPassed(anchors: string[], days: number, others = [issuer]): string[] {
  const checks = checkChain(leaf, others, {
    identity: "a.b.c",
    publicKey: leaf.publicKey.export({ type: "spki", format: "der" }).toString("base64"),
    now: Date.parse(leaf.validFrom) + days * DAY_MS,
    anchorsPem: anchors.map(pem).join(""),
  });
  return checks.flatMap(({ check, passed }) => (passed ? [] : [`${check} ${passed ?? "unknown"}`]));
}

test.each([
  [["root"], 2, []],
  [["lapsed", "impostor", "root"], 2, []],
  [["impostor"], 2, ["trust false"]],
  [["narrow"], 2, ["trust false"]],
  [["lapsed"], 2, ["trust false"]],
  [["constrained"], 2, ["trust unknown"]],
  [["root"], 31, ["validity false"]],
])("under %j on day %i", (anchors, days, expected) => {
  expect(notPassed(anchors, days)).toEqual(expected);
});

test("a root that the server sends along is not trusted for that", () => {
  expect(notPassed(["impostor"], 2, [issuer, new X509Certificate(pem("root"))])).toEqual(["trust false"]);
});

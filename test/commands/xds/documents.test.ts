import { expect, test } from "vitest";
import { parseDocuments } from "../../../src/commands/xds/documents.js";

const YAML = `# a comment
base: &base
  timeout: 1s

list:
- name: a   # another
  # between
  routeConfig: {a: 1,
    b: 2}
-
  <<: *base
  name: b
- *base
lone:
  name: c
---
---
second: 1
`;

test.each(["\n", "\r\n", "\r"])("finds lines in YAML whose lines end with %j", (ending) => {
  const [first, second] = parseDocuments(YAML.replaceAll("\n", ending), "f");
  const paths = [
    ["list", 0],
    ["list", 0, "route_config", "b"],
    ["list", 0, "absent", 3],
    ["list", 1, "name"],
    ["list", 1, "timeout"],
    ["list", 2, "timeout"],
    ["lone", 0, "name"],
  ];
  expect(paths.map(first.lineOf)).toEqual([6, 9, 6, 12, 3, 3, 15]);
  expect(first.value.list[1]).toMatchObject({ name: "b", timeout: "1s" });
  expect(second.lineOf(["second"])).toBe(18);
});

test.each([2, "\t"])("finds lines in JSON indented by %j", (indent) => {
  const [document] = parseDocuments(JSON.stringify({ a: [{}, { b: null, c: [1, 2] }] }, null, indent), "f");
  expect([["a"], ["a", 1], ["a", 1, "c"], ["a", 1, "c", 1]].map(document.lineOf)).toEqual([2, 4, 6, 8]);
});

const laughs = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join("\n");

test.each([
  ["a: 1\n b: s3cr3t\n", /^f:2: not valid YAML/],
  ["a:\n\tb: s3cr3t\n", /^f:2: .*tab/],
  ['{\n"a": 1\n"s3cr3t": 2}', /^f:3: /],
  ['{\n"a": [\n1,\n', /^f:3: /],
  ["a: 1\nb: *s3cr3t\n", /^f:2: .*alias\.$/],
  ["[".repeat(5000), /^f:1: .*nests over 200 deep/],
  ["a: &a [*a]", /aliases in f expand/],
  [`a0: &a0 x\n${laughs}`, /aliases in f expand/],
])("refuses %#, and quotes none of it", (text, message) => {
  expect(() => parseDocuments(text, "f")).toThrow(message);
  expect(() => parseDocuments(text, "f")).not.toThrow(/s3cr3t/);
});

import { describe, expect, test } from "vitest";
import { parseKubeDocuments } from "../../../src/commands/validate/documents.js";
import { lineOf } from "../../../src/evidence/manifest.js";
import { VALID_OBJECTS, VALID_TEXT } from "../../support/generated-objects.js";
import { manifestsOf } from "../../support/manifests.js";
import { documentWith, READINGS } from "../../support/yaml-cases.js";

const valuesOf = (text) => parseKubeDocuments(text, "in.yaml").map(({ value }) => value);

test.each(READINGS)("%s is read as kubectl reads it", (spec, expected) => {
  expect(valuesOf(documentWith(spec))[0].spec).toEqual(expected);
});

describe("every form of a file gives the same manifests", () => {
  const comparable = (text) => JSON.parse(JSON.stringify(manifestsOf(text)).replace(/redacted-\w+/g, ""));
  const asGotten = (object) => ({
    ...object,
    metadata: {
      ...object.metadata,
      namespace: "shop",
      uid: "1",
      generation: 3,
      creationTimestamp: null,
      managedFields: [{}],
    },
    ...(/Route$|^Service$/.test(object.kind) && { status: { conditions: [] } }),
  });
  test.each(
    Object.entries({
      CRLF: VALID_TEXT.replaceAll("\n", "\r\n"),
      "empty documents and comments": `---\n${VALID_TEXT.replaceAll("\n---\n", "\n--- # next\n# Source: a.yaml\n---\n\n---  \n")}\n---\n...\n`,
      "files joined with their byte-order marks": VALID_TEXT.replaceAll("\n---\n", "\n---\n\uFEFF"),
      "JSON objects in a row": VALID_OBJECTS.map((each) => JSON.stringify(each, null, "\t")).join("\n"),
      "JSON documents": VALID_OBJECTS.map((each) => JSON.stringify(each)).join("\n---\n"),
      "a List from kubectl get": JSON.stringify({ apiVersion: "v1", kind: "List", items: VALID_OBJECTS.map(asGotten) }),
      "typed lists": VALID_OBJECTS.map(({ apiVersion, kind, ...item }) =>
        JSON.stringify({ apiVersion, kind: `${kind}List`, items: [item] }),
      ).join(""),
    }),
  )("%s", (_, text) => expect(comparable(text)).toEqual(comparable(VALID_TEXT)));
});

describe("lines", () => {
  const text = `# one
---
apiVersion: v1
kind: List
items:
- apiVersion: linkerd.io/v1alpha2
  kind: ServiceProfile
  metadata:
    name: a
    annotations:
      a.b/c: d
  spec:
    routes:
    - &first
      name: a
      timeout: soon

    # another
    - <<: *first
      name: b
`;
  test.each([
    ["", 6],
    ['metadata.annotations["a.b/c"]', 11],
    ["spec.routes[0].timeout", 16],
    ["spec.routes[1].name", 20],
    ["spec.routes[1].timeout", 16],
    ["spec.routes[1].condition", 19],
  ])("%s is on line %i, with either ending", (field, line) => {
    for (const ending of ["\n", "\r\n"])
      expect(lineOf(manifestsOf(text.replaceAll("\n", ending))[0], field)).toBe(line);
  });

  test("in JSON objects in a row", () => {
    const [, second] = manifestsOf(
      VALID_OBJECTS.slice(0, 2)
        .map((each) => JSON.stringify(each, null, "\t"))
        .join("\n"),
    );
    const before = JSON.stringify(VALID_OBJECTS[0], null, 1).split("\n").length;
    expect(lineOf(second, "metadata.name")).toBe(before + 5);
  });
});

describe("what cannot be read is refused with its line, and nothing of it is quoted", () => {
  const HEAD = "kind: First\n---\napiVersion: v1\nkind: Secret\n";
  test.each([
    ["data:\n\tkey: s3cr3t", /^in.yaml:6: a tab indents/],
    ["data:\n  a: b\n  \tkey: s3cr3t", /^in.yaml:7: a tab indents/],
    ["data:\n  a: |\n    s3cr3t\n\tb: c", /^in.yaml:8: a tab indents/],
    ["data:\n  a: s3cr3t\n\t\n  b: c", /^in.yaml:7: a tab indents/],
    ["data:\n\t# s3cr3t", /^in.yaml:6: a tab indents/],
    ["data:\n-\ts3cr3t", /^in.yaml:6: a tab indents/],
    ["data:\n\u00a0 key: s3cr3t", /^in.yaml:6: a no-break space/],
    ["data:\n  key:\u00a0s3cr3t", /^in.yaml:6: a no-break space/],
    ["data:\n  key: {{ .Values.s3cr3t }}", /^in.yaml:6: a {{ }} template/],
    ["data:\n  key: {{ s3cr3t }}-a", /^in.yaml:6: a {{ }} template/],
    ["data:\n  key: a-{{ .Values.s3cr3t }}", /^in.yaml:6: a {{ }} template/],
    ["data:\n  a: '{{ b }}'\n{{- if s3cr3t }}\n  c: d\n{{- end }}", /^in.yaml:7: a {{ }} template/],
    ["data:\n  {{- toYaml s3cr3t | nindent 2 }}", /^in.yaml:6: a {{ }} template/],
    ["data:\n  a: 'b # c'\n  d: [' #', {{ e }}]", /^in.yaml:7: a {{ }} template/],
    ["data:\n  a: b\n c: s3cr3t\nd: |\n  {{ e }}", /^in.yaml:7: not valid YAML/],
    ["data: *s3cr3t", /^in.yaml:5: not valid YAML/],
    ["data: !<s3cr3t%> a", /^in.yaml:5: not valid YAML/],
    ["data: 's3cr3t", /^in.yaml:5: not valid YAML/],
    ["--- s3cr3t", /^in.yaml:5: kubectl takes nothing/],
    ["---\nspec: {a: s3cr3t}", /^in.yaml:6: this object has no apiVersion/],
    ["---\napiVersion: v1\nkind: [s3cr3t]", /^in.yaml:7: this object has no usable kind/],
    ["---\n- {apiVersion: v1, kind: s3cr3t}", /^in.yaml:6: kubectl does not take a bare list/],
  ])("%j", (tail, message) => {
    expect(() => manifestsOf(HEAD + tail)).toThrow(message);
    expect(() => manifestsOf(HEAD + tail)).not.toThrow(/s3cr3t/);
  });

  test("in a mesh object, any template outside quotes", () => {
    expect(() => valuesOf("apiVersion: linkerd.io/v1alpha2\nmetadata:\n  name: web.{{ ns }}")).toThrow(/:3: a {{/);
  });
});

test.each([
  ["YAML", `a: ${"[".repeat(300)}${"]".repeat(300)}`, /nests over 200 deep/],
  ["JSON", `{"a":${"[".repeat(100_000)}${"]".repeat(100_000)}}`, /nests over 200 deep/],
  ["aliases of a long string", `a: &a ${"x".repeat(100_000)}\nb: [${Array(1000).fill("*a")}]`, /expand to over/],
  ["an alias in its own anchor", "a: &a [*a]", /nests over 200 deep/],
  [
    "aliases of aliases",
    Array.from({ length: 12 }, (_, n) => `a${n}: &a${n} [${Array(9).fill(n ? `*a${n - 1}` : 1)}]`).join("\n"),
    /expand to over 2000000 values/,
  ],
])("%s past a limit is refused", (_, text, message) => expect(() => valuesOf(text)).toThrow(message));

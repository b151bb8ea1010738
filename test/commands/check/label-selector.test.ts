import fc from "fast-check";
import { expect, test } from "vitest";
import { parseLabelSelector } from "../../../src/commands/label-selector.js";
import { isSweep } from "../../../src/evidence/sweep.js";
import { selects } from "../../../src/mesh/kube/selectors.js";
import { UsageError } from "../../../src/support/errors.js";

const SEEDED = { seed: 7, numRuns: 500 };
const OBJECTS = {
  web: { app: "web", tier: "front", "app.kubernetes.io/name": "shop" },
  db: { app: "db", tier: "" },
  bare: {},
};

test.each([
  ["app=web", "web"],
  [" app == web ", "web"],
  ["app!=web", "db bare"],
  ["app in (web, db)", "web db"],
  ["app notin(web,db)", "bare"],
  ["tier", "web db"],
  ["! tier", "bare"],
  ["tier=", "db"],
  ["tier in ()", "db"],
  ["app.kubernetes.io/name=shop", "web"],
  ["app in (web,db),tier notin (front,back),!canary", "db"],
  ["app=web,app=db", ""],
  ["app=Web", ""],
])("%j takes %j", (text, names) => {
  const taken = Object.entries(OBJECTS).filter(([, labels]) => selects(parseLabelSelector(text), labels));
  expect(taken.map(([name]) => name).join(" ")).toBe(names);
});

test.each(["", "  "])("%j leaves nothing out, as in kubectl", (text) => {
  expect(parseLabelSelector(text)).toBeUndefined();
});

test.each([
  ...["app=web,", ",app", "=web", "!app=web", "app=a=b", "app=web tier=a", "app in web", "app in (a", "app IN (a)"].map(
    (text) => [text, /^Write it as for kubectl/],
  ),
  ["app notin (web db)", /^"web db" is no label's value/],
  ["app!=web-", /^"web-" is no label's value/],
  ["app=web*", /^"web\*" is no label's value/],
  [`app=${"a".repeat(64)}`, /is no label's value/],
  ["app:web", /^"app:web" is no label's key/],
  ["a/b/c=d", /is no label's key/],
  ["!Example.com/app", /is no label's key/],
  ["shard>1", /^List the values/],
])("%j is refused with what to write", (text, help) => {
  expect(() => parseLabelSelector(text)).toThrow(
    expect.objectContaining({ exitCode: 2, help: expect.stringMatching(help) }),
  );
});

test("a selector takes just the labels that meet all its terms, however it is spaced", () => {
  const key = fc.constantFrom("app", "in", "a.io/b_c");
  const value = fc.constantFrom("", "web", "notin", "V1.2");
  const term = fc
    .tuple(key, fc.array(value, { minLength: 1, maxLength: 3 }), fc.constantFrom("", " ", "\t "))
    .chain(([name, values, _]) =>
      fc.constantFrom(
        { text: `${name}${_}=${_}${values[0]}`, holds: (labels) => labels[name] === values[0] },
        { text: `${name}${_}!=${_}${values[0]}`, holds: (labels) => labels[name] !== values[0] },
        { text: `${name} in${_}(${values.join(`,${_}`)})`, holds: (labels) => values.includes(labels[name]) },
        { text: `${name} notin${_}(${_}${values}${_})`, holds: (labels) => !values.includes(labels[name]) },
        { text: `${_}${name}`, holds: (labels) => name in labels },
        { text: `!${_}${name}`, holds: (labels) => !(name in labels) },
      ),
    );
  fc.assert(
    fc.property(fc.array(term, { minLength: 1, maxLength: 3 }), fc.dictionary(key, value), (terms, labels) => {
      const selector = parseLabelSelector(terms.map(({ text }) => text).join(","));
      expect(selects(selector, labels)).toBe(terms.every(({ holds }) => holds(labels)));
    }),
    SEEDED,
  );
});

test("any text is a usage error, or a selector that a recording can hold", () => {
  const piece = fc.constantFrom(..."a1/.-=!(),<é \n", " in ", " notin ");
  fc.assert(
    fc.property(fc.string({ unit: piece, maxLength: 8 }), (text) => {
      try {
        return isSweep({ namespace: "shop", everywhere: false, maxPods: 5, selector: parseLabelSelector(text) });
      } catch (error) {
        return error instanceof UsageError;
      }
    }),
    SEEDED,
  );
});

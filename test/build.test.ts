import { expect, test } from "vitest";
import { withLateSpreads } from "../scripts/late-spreads.js";
import { linked } from "../scripts/link-chunks.js";

test("only an object that starts with a spread, and has more, gets an empty one", () => {
  const rest = 'const { ...all } = x, text = "{...a,b}", copy = { ...a }, last = { b, ...a };';
  expect(withLateSpreads(`f({...{...a,b},c});${rest}`)).toBe(`f({...null,...{...null,...a,b},c});${rest}`);
});

test("a name that a chunk sets later is read anew at each use, and the others are constants", () => {
  const [shared, user] = linked([
    {
      path: "dist/shared.js",
      text: "var late; var count = 0; function set() { late = 1; count++; } export { late, count, set as init };",
    },
    { path: "dist/user.js", text: 'import { late, count, init as start } from "./shared.js";' },
  ]);
  const module = { exports: {} };
  new Function("module", shared.text)(module);
  module.exports.init();
  expect(module.exports).toMatchObject({ late: 1, count: 1 });
  expect(user.text).toBe(
    'var { init : start } = require("./shared.js");import { late as late,count as count } from "./shared.js";',
  );
});

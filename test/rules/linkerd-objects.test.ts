import { expect, test } from "vitest";
import { LINKERD_RULES } from "../../src/rules/index.js";
import { lackingIn, testAlone } from "../support/object-cases.js";
import { LINKERD_OBJECT_CASES } from "./cases/objects.js";

testAlone(LINKERD_RULES, LINKERD_OBJECT_CASES);

test("every rule that judges objects alone has a firing case and a near miss", () => {
  expect(lackingIn(LINKERD_OBJECT_CASES, LINKERD_RULES)).toEqual([]);
});

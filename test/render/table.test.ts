import { expect, test } from "vitest";
import { columns } from "../../src/render/table.js";

test.each([
  ["plain text", "abcd", "abcd  x"],
  ["colour", "\x1b[31mab\x1b[39m", "\x1b[31mab\x1b[39m    x"],
  ["wide characters", "書籍", "書籍  x"],
])("a cell of %s takes the room that it has on the screen", (_, cell, line) => {
  expect(
    columns([
      [cell, "x"],
      ["four", ""],
      ["a", "y"],
    ]),
  ).toEqual([line, "four", "a     y"]);
});

test("a cell past the widest column pushes only its own row", () => {
  expect(
    columns(
      [
        ["too long", "x"],
        ["a", "y"],
      ],
      3,
    ),
  ).toEqual(["too long  x", "a    y"]);
});

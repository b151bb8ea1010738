import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";

const SRC = new URL("../src/", import.meta.url);
const PURE = ["support", "evidence", "mesh", "rules", "diagnosis", "inspect", "change", "render"];

/** What each part of src/ may import besides itself. A new folder has to be placed here. */
const MAY_IMPORT: Record<string, string[]> = {
  ...Object.fromEntries(PURE.map((layer, index) => [layer, PURE.slice(0, index)])),
  probes: ["support", "evidence"],
  collect: ["support", "evidence"],
  commands: [...PURE, "probes", "collect"],
  cli: [...PURE, "commands"],
};

const IMPORT = /^(?:import|export) (type )?(?:([^;"=]*?) from )?"([^"]+)"|\bimport\(\s*"([^"]+)"\s*\)/gm;
const layerOf = (path: string) => path.replace(/[/.].*/, "");

const files = readdirSync(SRC, { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith(".ts"))
  .map((path) => ({ path, code: readFileSync(new URL(path, SRC), "utf8") }));

const imports = files.flatMap(({ path, code }) =>
  [...code.matchAll(IMPORT)].map(([, isType, names = "", eager, lazy = ""]) => {
    const specifier = eager ?? lazy;
    const target = specifier.startsWith(".") ? posix.join(posix.dirname(path), specifier) : undefined;
    return {
      path,
      layer: layerOf(path),
      specifier,
      names,
      how: isType ? "type" : eager ? "eager" : "lazy",
      targetLayer: target && layerOf(target),
    };
  }),
);

const shown = (found: typeof imports) => found.map(({ path, specifier }) => `${path} imports ${specifier}`);
const layersOf = (found: typeof imports) => [...new Set(found.map(({ layer }) => layer))];

test("every folder has its place", () => {
  expect(new Set(files.map(({ path }) => layerOf(path)))).toEqual(new Set(Object.keys(MAY_IMPORT)));
});

test("imports run one way", () => {
  const across = imports.filter(({ layer, targetLayer }) => targetLayer && targetLayer !== layer);
  expect(across.length).toBeGreaterThan(100);
  expect(shown(across.filter(({ layer, targetLayer = "" }) => !MAY_IMPORT[layer]?.includes(targetLayer)))).toEqual([]);
});

test("the flags load nothing above support until a command runs", () => {
  const fromFlags = imports.filter(({ path }) => path.startsWith("cli/"));
  const above = fromFlags.filter(({ targetLayer }) => targetLayer && !["cli", "support"].includes(targetLayer));
  expect(above.some(({ how }) => how === "lazy")).toBe(true);
  expect(shown(above.filter(({ how }) => how === "eager"))).toEqual([]);
});

test("only probes use the network or start a process", () => {
  const NETWORK = /^(node:)?(net|tls|dgram|dns|https?|http2|child_process)(\/|$)|^(ws|@grpc|@kubernetes)(\/|$)/;
  const ADDRESS_HELPERS = /\b(isIP|isIPv4|isIPv6|BlockList|SocketAddress)\b( as \w+)?|[{},\s]/g;
  const onlyParses = (names: string) => names !== "" && names.replace(ADDRESS_HELPERS, "") === "";
  const users = imports.filter(
    ({ specifier, how, names }) => NETWORK.test(specifier) && how !== "type" && !onlyParses(names),
  );
  expect(layersOf(users)).toEqual(["probes"]);
  expect(files.filter(({ code }) => /(?<![\w.#])fetch\(/.test(code)).map(({ path }) => path)).toEqual([]);
});

test("only renderers use chalk and string-width", () => {
  expect(layersOf(imports.filter(({ specifier }) => /^(chalk|string-width)$/.test(specifier)))).toEqual(["render"]);
});

test("only cli.ts uses process or console", () => {
  const USE = /\b(process|console)(\.\w|\[)|= process\b|"(node:)?process"/;
  expect(files.filter(({ code }) => USE.test(code)).map(({ path }) => path)).toEqual(["cli.ts"]);
});

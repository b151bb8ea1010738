// Bundles the command into dist/, so that an installed meshdx has no dependencies and starts fast.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { build, transform } from "esbuild";
import { fromSource } from "./from-source.js";
import { withLateSpreads } from "./late-spreads.js";
import { linked } from "./link-chunks.js";

/** Modules that are imported at once and that most runs never use, with the names that are used of each. */
const RARELY_NEEDED = {
  re2js: ["RE2JS"],
  "node:child_process": ["spawn", "spawnSync", "execSync"],
  "openid-client": ["discovery", "refreshTokenGrant"],
  "jsonpath-plus": ["JSONPath"],
  "socks-proxy-agent": ["SocksProxyAgent"],
  hpagent: ["HttpProxyAgent", "HttpsProxyAgent"],
};

/** A module that loads `path` only when one of its names is first read. */
function onDemand(path, names) {
  const getters = names.map(
    (name) => `get ${name}() { return (loaded ??= require(${JSON.stringify(path)})).${name}; }`,
  );
  return { contents: `let loaded; module.exports = { ${getters} };`, resolveDir: "." };
}

const leanImports = {
  name: "lean-imports",
  setup(bundler) {
    bundler.onResolve({ filter: /./, namespace: "file" }, ({ path, importer }) => {
      // The generated API client, which meshdx never calls, would double the start-up time.
      if (importer.includes("client-node") && (path === "./gen/index.js" || path === "node-fetch"))
        return { path, namespace: "unused" };
      // The protobuf library is set up on first use, and esbuild leaves that out for an import through this index.
      if (path === "@bufbuild/protobuf/wire" && !importer.includes("node_modules"))
        return { path: fileURLToPath(new URL("binary-encoding.js", import.meta.resolve(path))) };
      // Each protobuf file parses its descriptor when it loads.
      if (path.includes("/schema/generated/"))
        return { path: `./schema/generated/${basename(path, ".js")}.ts`, namespace: "protobuf" };
      return Object.hasOwn(RARELY_NEEDED, path) ? { path, namespace: "rarely-needed" } : undefined;
    });
    bundler.onLoad({ filter: /./, namespace: "unused" }, () => ({
      contents: "export let Headers, createConfiguration, ServerConfiguration;",
    }));
    bundler.onLoad({ filter: /./, namespace: "rarely-needed" }, ({ path }) => onDemand(path, RARELY_NEEDED[path]));
    bundler.onLoad({ filter: /./, namespace: "protobuf" }, ({ path }) =>
      onDemand(path, readFileSync(path, "utf8").match(/(?<=^export (const|enum) )\w+/gm)),
    );
  },
};

// Only ES modules can be split into chunks, and only scripts can be loaded from a cache, so each chunk is converted.
const { metafile, outputFiles } = await build({
  entryPoints: ["src/cli.ts"],
  outdir: "dist",
  write: false,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  metafile: true,
  external: ["bufferutil", "utf-8-validate"],
  plugins: [leanImports],
  logLevel: "warning",
});

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
for (const { path, text } of linked(outputFiles)) {
  const { code } = await transform(text, {
    format: "cjs",
    target: "node20",
    minify: true,
    legalComments: "none",
    supported: { "dynamic-import": false },
    define: { "import.meta.dirname": "__dirname" },
  });
  writeFileSync(path, `(function (module, require, __dirname) {${withLateSpreads(code)}})`);
}

for (const path of Object.keys(JSON.parse(readFileSync("src/commands/demo-incidents.json", "utf8")))) {
  cpSync(`test/recordings/${path}.status.json`, `dist/demo/${basename(path)}.json`);
}

const { RULES } = await fromSource('export { RULES } from "./src/rules/index.js";');
const pages = RULES.map(({ id, axis, stage, views, explains, page }) => ({ id, axis, stage, views, explains, page }));
writeFileSync("dist/rules.json", JSON.stringify(pages));

for (const args of [["demo"], ["validate", "--offline", "-f", "test/support/valid-objects.yaml"]])
  execFileSync(process.execPath, ["scripts/write-caches.cjs", ...args], { stdio: ["ignore", "ignore", "inherit"] });

const packages = new Set(
  Object.keys(metafile.inputs).flatMap((path) => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
);
const notices = [...packages].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(`${folder}/${file}`, "utf8"))].join(
    "\n\n",
  );
});
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", notices.join("\n\n--------\n\n"));

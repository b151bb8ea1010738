// Bundles the command into dist/, so that an installed meshdx has no dependencies and starts fast.
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

// KubeConfig imports the whole generated API client, which meshdx never calls; it would double the start-up time.
const withoutGeneratedClient = {
  name: "without-generated-client",
  setup(bundler) {
    bundler.onResolve({ filter: /^(\.\/gen\/index\.js|node-fetch)$/ }, ({ path, importer }) =>
      /client-node.dist.config\.js$/.test(importer) ? { path, namespace: "unused" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "unused" }, () => ({
      contents: "export let Headers, createConfiguration, ServerConfiguration;",
    }));
  },
};

rmSync("dist", { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ["src/cli.ts"],
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  minify: true,
  metafile: true,
  external: ["bufferutil", "utf-8-validate"],
  plugins: [withoutGeneratedClient],
  banner: { js: 'import { createRequire as __r } from "node:module"; const require = __r(import.meta.url);' },
  logLevel: "warning",
});

for (const name of Object.keys(JSON.parse(readFileSync("src/commands/demo-incidents.json", "utf8")))) {
  if (existsSync(`test/recordings/linkerd/${name}.status.json`))
    cpSync(`test/recordings/linkerd/${name}.status.json`, `dist/demo/${name}.json`);
}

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

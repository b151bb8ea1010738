// Regenerates the Linkerd files of schema/generated from the API module pinned in schema/descriptors/go.mod, and schema/tap.proto. Needs Go.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";

const out = "schema/generated";
const template = JSON.stringify({
  version: "v2",
  plugins: [{ local: "protoc-gen-es", out, strategy: "all", opt: ["target=ts", "import_extension=js"] }],
});
const generate = (source, flags, input) =>
  execFileSync("npx", ["buf", "generate", source, "--template", template, ...flags], { input, stdio: "pipe" });

rmSync(out, { recursive: true, force: true });
generate(
  "-#format=binpb",
  ["--exclude-path", "google/protobuf"],
  execFileSync("go", ["run", "."], { cwd: "schema/descriptors" }),
);
generate("schema/tap.proto", []);

// The generator's comments only repeat each declaration, and would triple the size of these files.
for (const name of readdirSync(out)) {
  const code = readFileSync(`${out}/${name}`, "utf8");
  writeFileSync(`${out}/${name}`, code.replace(/^ *\/\*\*[\s\S]*?\*\/\n/gm, "").replace(/\n\n+/g, "\n"));
}

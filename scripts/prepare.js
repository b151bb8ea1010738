// npm runs this before it packs the project, and after it installs the project's dependencies.
import { execSync } from "node:child_process";
import { existsSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

const npm = (args) => execSync(`npm ${args}`, { stdio: ["ignore", process.stderr, process.stderr] });
const { npm_config_global: isGlobal, npm_config_global_prefix: prefix, _PACOTE_NO_PREPARE_: isClone } = process.env;

// To install a git URL, npm runs `npm install` in a temporary clone, and passes `--global` on to it. That brings no
// dependency, and puts a link to the clone where the package is about to be unpacked.
if (isGlobal === "true" && isClone) {
  npm("ci --global=false --prefix . --ignore-scripts");
  const destination = join(prefix, "lib/node_modules/meshdx");
  if (existsSync(destination) && realpathSync(destination) === process.cwd()) {
    unlinkSync(destination);
    mkdirSync(destination);
  }
}
npm("run build");

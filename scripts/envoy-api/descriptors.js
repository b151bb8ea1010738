// Reads protobuf descriptors out of generated Go packages, the one published form that holds the whole API with its options.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fromBinary } from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";

const MODULES = [
  "github.com/envoyproxy/go-control-plane/envoy@v1.40.0",
  "github.com/envoyproxy/go-control-plane/contrib@v1.36.1-0.20260713214202-ca8ce173c36f",
  "github.com/envoyproxy/protoc-gen-validate@v1.3.3",
  "github.com/cncf/xds/go@v0.0.0-20260202195803-dba9d589def2",
  "github.com/prometheus/client_model@v0.6.3",
  "go.opentelemetry.io/proto/otlp@v1.11.0",
  "cel.dev/expr@v0.25.2",
  "google.golang.org/genproto/googleapis/api@v0.0.0-20260720211330-0afa2a65878a",
  "google.golang.org/genproto/googleapis/rpc@v0.0.0-20260720211330-0afa2a65878a",
  "google.golang.org/protobuf@v1.36.12",
];
const ROOTS = /^(envoy|contrib|xds|udpa\/type)\//;
/** Envoy no longer loads these. */
const RETIRED = /^envoy\/(?!.*\/v3)/;
const ESCAPES = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

function unquote(literal) {
  return literal.replace(/\\(?:x(\w\w)|u(\w{4})|U(\w{8})|(.))/g, (_, byte, short, long, letter) => {
    if (byte) return String.fromCharCode(Number.parseInt(byte, 16));
    if (letter) return ESCAPES[letter] ?? letter;
    return Buffer.from(String.fromCodePoint(Number.parseInt(short ?? long, 16))).toString("latin1");
  });
}

/** The generator writes a descriptor as a string constant, or in older versions as a byte slice. */
function descriptorIn(source) {
  const strings = /_rawDesc = "" \+\n((?:\t".*\n)+)/.exec(source)?.[1];
  if (strings)
    return Buffer.from([...strings.matchAll(/^\t"(.*)"/gm)].map(([, text]) => unquote(text)).join(""), "latin1");
  const slice = /_rawDesc = (?:string\()?\[\]byte\{([^}]*)\}/.exec(source)?.[1];
  return slice && Buffer.from(slice.match(/0x\w\w/g).map(Number));
}

/** The current API's files and their imports, each after those that it imports. */
export function envoyDescriptors() {
  const byName = new Map();
  for (const module of MODULES) {
    const { Dir } = JSON.parse(execFileSync("go", ["mod", "download", "-json", module], { cwd: tmpdir() }));
    for (const file of readdirSync(Dir, { recursive: true }).filter((name) => name.endsWith(".pb.go"))) {
      const bytes = descriptorIn(readFileSync(join(Dir, file), "latin1"));
      const descriptor = bytes && fromBinary(FileDescriptorProtoSchema, bytes);
      if (descriptor && !byName.has(descriptor.name)) byName.set(descriptor.name, descriptor);
    }
  }
  const ordered = new Set();
  const add = (name) => {
    const descriptor = byName.get(name);
    if (!descriptor) throw new Error(`No pinned module has ${name}.`);
    if (ordered.has(descriptor)) return;
    descriptor.dependency.forEach(add);
    ordered.add(descriptor);
  };
  [...byName.keys()]
    .filter((name) => ROOTS.test(name) && !RETIRED.test(name))
    .sort()
    .forEach(add);
  return [...ordered];
}

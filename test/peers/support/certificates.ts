import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "./child.js";
import { SERVER } from "./paths.js";

export interface KeyPair {
  cert: string;
  key: string;
}

interface Subject {
  commonName?: string;
  uris?: string[];
  dns?: string[];
  ips?: string[];
  notAfter?: Date;
}

const YEAR_MS = 365 * 24 * 3_600_000;

function sign(subject: Subject, issuer?: KeyPair): KeyPair {
  const input = JSON.stringify({ commonName: "peer", notAfter: new Date(Date.now() + YEAR_MS), ...subject, issuer });
  return JSON.parse(execFileSync(SERVER, ["certificate"], { input, encoding: "utf8" }));
}

/** A throw-away root. What it issues serves for both servers and clients, as PEM text and as files. */
export function createCa(commonName = "peers root") {
  const folder = scratchFolder();
  let count = 0;
  function save(pem: string): string {
    const file = join(folder.path, `${count++}.pem`);
    writeFileSync(file, pem);
    return file;
  }
  const root = sign({ commonName });
  return {
    cert: root.cert,
    certFile: save(root.cert),
    issue(subject: Subject) {
      const pair = sign(subject, root);
      return { ...pair, certFile: save(pair.cert), keyFile: save(pair.key) };
    },
    remove: folder.remove,
  };
}

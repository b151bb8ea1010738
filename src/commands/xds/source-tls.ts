import { createPrivateKey, X509Certificate } from "node:crypto";
import type { XdsTls } from "../../evidence/envoy/subscription.js";
import { UsageError } from "../../support/errors.js";
import { readText } from "../files.js";

// No message here quotes a file's contents.

export interface TlsFlags {
  tls?: boolean;
  ca?: string;
  serverName?: string;
  cert?: string;
  key?: string;
}

/** A file, or PEM text that stands in a bootstrap. */
export type PemSource = { file: string } | { text: string; where: string };

export type TlsSources = Pick<XdsTls, "serverName" | "altNames"> & Partial<Record<"ca" | "cert" | "key", PemSource>>;

const MOST_BYTES = 4 * 1024 * 1024;

async function readPem(
  source: PemSource | undefined,
  what: string,
  parse: (pem: string) => unknown,
): Promise<string | undefined> {
  if (!source) return undefined;
  if ("file" in source && source.file.includes("-----BEGIN"))
    throw new UsageError(`The ${what} is given as PEM text, where a path belongs.`, "Save it to a file.");
  const [text, where] =
    "file" in source ? [await readText(source.file, MOST_BYTES), source.file] : [source.text, source.where];
  const pem = text.replace(/\r\n?/g, "\n").replace(/^[ \t]+|[ \t]+$/gm, "");
  try {
    parse(pem);
    return pem;
  } catch {
    const help = pem.startsWith("LS0t") ? "It is still in base64. Decode it with: base64 -d" : undefined;
    throw new UsageError(`${where} holds no usable ${what}.`, help ?? "It must be PEM, whole and not encrypted.");
  }
}

/** Undefined for plaintext. The flags override what a bootstrap says. */
export async function tlsOf(flags: TlsFlags, base: TlsSources | undefined): Promise<XdsTls | undefined> {
  if (!base && !flags.tls && (flags.ca ?? flags.serverName ?? flags.cert ?? flags.key) === undefined) return undefined;
  const source = (name: "ca" | "cert" | "key"): PemSource | undefined =>
    flags[name] === undefined ? base?.[name] : { file: flags[name] };
  if (!source("cert") !== !source("key"))
    throw new UsageError("--cert and --key go together.", "Pass both, even if one file holds the two.");
  const ca = await readPem(source("ca"), "root certificate", (pem) => new X509Certificate(pem));
  const cert = await readPem(source("cert"), "client certificate", (pem) => new X509Certificate(pem));
  const key = await readPem(source("key"), "private key", createPrivateKey);
  if (cert && key && !new X509Certificate(cert).checkPrivateKey(createPrivateKey(key)))
    throw new UsageError("The private key is not the client certificate's.", "Check --cert and --key.");
  const altNames = flags.serverName === undefined ? base?.altNames : undefined;
  return { ca, cert, key, serverName: flags.serverName ?? base?.serverName, altNames };
}

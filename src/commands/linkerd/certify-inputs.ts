import type { Credentials } from "../../evidence/linkerd/identity-certify.js";
import { RequestKey } from "../../evidence/linkerd/identity-csr.js";
import type { CertifyQuestion } from "../../evidence/linkerd/identity-question.js";
import { Token } from "../../evidence/linkerd/identity-token.js";
import { readAnchors } from "../../mesh/linkerd/certificates.js";
import { UsageError } from "../../support/errors.js";
import { pemCertificates } from "../../support/pem.js";
import { readText } from "../files.js";
import { readToken } from "../token-file.js";

// No message here quotes a file's contents.

export interface CertifyFlags {
  certify?: boolean;
  tokenFile?: string;
  name?: string;
  trustAnchors?: string;
}

const MOST_BYTES = 1024 * 1024;
const MAKE_TOKEN = "Make one with: kubectl -n NAMESPACE create token ACCOUNT --audience identity.l5d.io > token";

/** Only the certificates are kept, whatever else the file holds. */
async function readTrustAnchors(path: string): Promise<string> {
  const text = (await readText(path, MOST_BYTES)).replace(/\r\n?/g, "\n").replace(/^[ \t]+|[ \t]+$/gm, "");
  const pem = pemCertificates(text).join("\n");
  const help = "Save ca-bundle.crt from ConfigMap linkerd-identity-trust-roots, which is PEM.";
  try {
    if (readAnchors(pem).length > 0) return pem;
  } catch {
    throw new UsageError(`A certificate in ${path} is damaged.`, help);
  }
  throw new UsageError(`${path} holds no certificate.`, help);
}

function checkName(name: string): string {
  if (name.length <= 253 && /^([a-z0-9-]{1,63}\.){2,}[a-z0-9-]{1,63}$/.test(name)) return name;
  throw new UsageError(
    "The --name value is not a full identity.",
    "Write it as in web.shop.serviceaccount.identity.linkerd.cluster.local.",
  );
}

/** Undefined without --certify. */
export async function certifyInputs({
  certify,
  tokenFile,
  name,
  trustAnchors,
}: CertifyFlags): Promise<{ question: CertifyQuestion; credentials: Credentials } | undefined> {
  if (!certify) {
    if ((tokenFile ?? name ?? trustAnchors) === undefined) return undefined;
    throw new UsageError(
      "--token-file, --name and --trust-anchors are for --certify.",
      "Add --certify, which issues a real certificate, or leave them out.",
    );
  }
  if (tokenFile === undefined) throw new UsageError("--certify needs --token-file.", MAKE_TOKEN);
  const token = new Token(await readToken(tokenFile, MAKE_TOKEN));
  const key = new RequestKey();
  const question = {
    name: name === undefined ? undefined : checkName(name),
    publicKey: key.publicKey.toString("base64"),
    claims: token.claims,
    anchors: trustAnchors === undefined ? undefined : await readTrustAnchors(trustAnchors),
  };
  return { question, credentials: { key, token } };
}

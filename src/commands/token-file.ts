import { UsageError } from "../support/errors.js";
import { readText } from "./files.js";

const MOST_BYTES = 1024 * 1024;

/** `help` says how to get a token. No message quotes the file. */
export async function readToken(path: string, help: string): Promise<string> {
  if (/^eyJ[\w-]+\.[\w-]+\./.test(path))
    throw new UsageError(
      "--token-file takes a path, and this is a token.",
      "Save it to a file, or pipe it to /dev/stdin.",
    );
  const text = (await readText(path, MOST_BYTES)).trim();
  if (text === "") throw new UsageError(`${path} is empty.`, help);
  // The wrong file may be a key or a kubeconfig, and must not be sent anywhere.
  if (!/^[\w.~+/=-]+$/.test(text))
    throw new UsageError(`${path} holds something other than one token on one line.`, help);
  if (text.startsWith("ZXlK"))
    throw new UsageError(`The token in ${path} is still in base64, as a Secret holds it.`, "Decode it with: base64 -d");
  return text;
}

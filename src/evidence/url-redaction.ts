import { unescape as percentDecode } from "node:querystring";
import { isCredentialName, type Redactor } from "./redactor.js";

const PARAMETER = /(?<=^|[?&;#,\s])([^=?&;#,\s]+)=([^&;#\s]*)/g;
const USERINFO = /(?:(?<=\/\/)[^/@\s]+|^[^/@\s:]*:[^/@\s]*)(?=@)/g;
const JWT = /(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]*/g;
/** A URL in a parameter of a URL in a parameter is as deep as sign-in redirects go. */
const MOST_NESTING = 3;

export function namesCredential(name: string): boolean {
  return isCredentialName(
    percentDecode(name)
      .replace(/([a-z])([A-Z])/g, "$1-$2")
      .replace(/[.[\]]/g, "-"),
  );
}

/** Digests the credentials in any URL or path that the text holds, and leaves the rest readable. */
export function redactUrls(text: string, redactor: Redactor, depth = 0): string {
  const hidesMore = (value: string): boolean => {
    const decoded = percentDecode(value);
    return depth >= MOST_NESTING || redactUrls(decoded, redactor, depth + 1) !== decoded;
  };
  return text
    .replace(PARAMETER, (whole, name: string, value: string) =>
      value !== "" && (namesCredential(name) || hidesMore(value)) ? `${name}=${redactor.digest(value)}` : whole,
    )
    .replace(USERINFO, (secret) => redactor.digest(secret))
    .replace(JWT, (secret) => redactor.digest(secret));
}

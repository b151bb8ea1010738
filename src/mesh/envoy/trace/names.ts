import { isIP } from "../../../support/ip.js";

export type NameType = "URI" | "DNS" | "IP_ADDRESS" | "EMAIL" | "subject";

/** Which field of a certificate a name comes from, as its form shows. */
export function typeOfName(name: string): NameType {
  if (isIP(name)) return "IP_ADDRESS";
  if (/^[a-z][\w+.-]*:/i.test(name)) return "URI";
  return name.includes("=") ? "subject" : name.includes("@") ? "EMAIL" : "DNS";
}

export const namesOfType = (type: NameType, names: readonly string[] = []): string[] =>
  names.filter((name) => typeOfName(name) === type);

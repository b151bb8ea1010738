import type { ResourceSet } from "../../evidence/envoy/resources.js";
import type { Content } from "../content/content.js";
import { envoyContent } from "../content/envoy.js";
import { envoyHolder } from "../content/live.js";
import type { Objects } from "./objects.js";

/** One of the two things that are compared. Its bodies are in the compared form. */
export interface Side {
  type: "recording" | "file" | "version" | "live";
  name: string;
  at?: string;
  content: Content;
  /** A single proxy has none. */
  objects?: Objects;
  /** Set where it has every holder of this scope, so that one it lacks was not there. */
  wholeOf?: string;
}

/** The kind of a holder whose workload is known only by name. */
export const ANY_KIND = "Workload";

/** An Istio proxy says which workload it belongs to. */
export function holderIn({ bootstrap }: ResourceSet, otherwise: string): string {
  const { NAMESPACE: namespace, WORKLOAD_NAME: name } = bootstrap?.node?.metadata ?? {};
  return namespace && name ? `${ANY_KIND} ${namespace}/${name}` : envoyHolder(otherwise);
}

export function fileSide(name: string, dump: ResourceSet): Side {
  const holders = { [holderIn(dump, name)]: envoyContent(dump, { bodies: "compared" }) };
  return { type: "file", name, content: { holders } };
}

import { camelCase, messageType } from "../../evidence/envoy/api.js";
import { typeNameOf, typeUrlOf } from "../../evidence/envoy/messages.js";
import { XDS, XDS_TYPES, type XdsType, xdsTypeOf } from "../../evidence/envoy/resources.js";
import { typeMeantBy } from "../../mesh/envoy/validate/extension-types.js";
import { rightFormOf } from "../../mesh/envoy/validate/right-form.js";

export const BOOTSTRAP = "envoy.config.bootstrap.v3.Bootstrap";

export type Kind =
  | { is: "bootstrap" | "dump" | "response" | "wrapper" | "kubernetes" | "unclear" }
  | { is: "other"; typeName: string }
  /** `needs` is set where its "@type" is wrong. */
  | { is: "resource"; type: XdsType; needs?: string };

type Fields = Record<string, unknown>;

/** A field in either spelling. */
export const fieldIn = (value: Fields, name: string): unknown => value[name] ?? value[camelCase(name)];

/** Ties are left unclear, except that what could be a bootstrap or a resource alike is a resource. */
function byFields(value: Fields): Kind {
  const keys = Object.keys(value);
  const known = (message: string): number => keys.filter((key) => messageType(message)?.byName.has(key)).length;
  const [best, second] = XDS_TYPES.map((type) => ({ type, score: known(XDS[type].message) })).sort(
    (a, b) => b.score - a.score,
  );
  const bootstrap = messageType(BOOTSTRAP);
  if (known(BOOTSTRAP) > (best?.score ?? 0)) return { is: "bootstrap" };
  if (best && best.score > (second?.score ?? 0)) return { is: "resource", type: best.type };
  // A bootstrap whose only keys are misspelt, or belong further in.
  const isNear = (key: string): boolean => key.length > 7 && bootstrap !== undefined && !!rightFormOf(key, bootstrap);
  return best?.score === 0 && keys.some(isNear) ? { is: "bootstrap" } : { is: "unclear" };
}

function byUrl(url: string, responseUrl: string | undefined): Kind {
  const typeName = typeNameOf(url);
  if (typeName === BOOTSTRAP) return { is: "bootstrap" };
  if (typeName === "envoy.service.discovery.v3.Resource") return { is: "wrapper" };
  const type = xdsTypeOf(url) ?? (messageType(typeName) ? undefined : xdsTypeOf(typeMeantBy(typeName) ?? ""));
  if (!type) return { is: "other", typeName };
  if (!xdsTypeOf(url) || !url.includes("/"))
    return { is: "resource", type, needs: `to be ${typeUrlOf(XDS[type].message)}` };
  const isStray = responseUrl !== undefined && typeNameOf(responseUrl) !== typeName;
  return { is: "resource", type, needs: isStray ? "to be the type_url of its response" : undefined };
}

/** `responseUrl` is the type_url of the response that holds the value. */
export function kindOf(value: Fields, responseUrl?: string): Kind {
  const url = value["@type"];
  if ("configs" in value) return { is: "dump" };
  if ("resources" in value) return { is: "response" };
  if (typeof url === "string" && !url.endsWith("DiscoveryResponse")) return byUrl(url, responseUrl);
  if ("resource" in value) return { is: "wrapper" };
  if (fieldIn(value, "type_url") !== undefined) return { is: "response" };
  if ("apiVersion" in value && "kind" in value) return { is: "kubernetes" };
  return responseUrl === undefined ? byFields(value) : byUrl(responseUrl, responseUrl);
}

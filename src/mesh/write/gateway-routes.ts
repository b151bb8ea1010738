import { checkLinkerdRoute, isForLinkerd } from "./linkerd/routes.js";
import type { Place } from "./place.js";
import { checkApart, checkDistinct, checkSomeOf, goDurationMs } from "./values.js";

// The rules that the Gateway API's CRDs state in CEL, and that every release has.

const PLAIN_PATH = /^(?:[-\w/.~!$&'()*+,;=:@]|%[\da-f]{2})+$/i;
const ONCE_ONLY = ["RequestHeaderModifier", "ResponseHeaderModifier", "RequestRedirect", "URLRewrite"];
const FILTERS: Record<string, string> = {
  RequestHeaderModifier: "requestHeaderModifier",
  ResponseHeaderModifier: "responseHeaderModifier",
  RequestMirror: "requestMirror",
  RequestRedirect: "requestRedirect",
  URLRewrite: "urlRewrite",
  ExtensionRef: "extensionRef",
};
const PATH_MODIFIERS = { ReplaceFullPath: "replaceFullPath", ReplacePrefixMatch: "replacePrefixMatch" };

/** `type` says which one of the other fields is set. */
function checkUnion(union: Place, members: Record<string, string>): void {
  const type = union.at("type").text;
  if (type === undefined || !Object.hasOwn(members, type)) return;
  for (const [name, key] of Object.entries(members)) {
    if (type === name && !union.at(key).isSet) union.at(key).fault("schema", `is required, since type is ${name}`);
    if (type !== name && union.at(key).isSet) union.at(key).fault("schema", `cannot be set unless type is ${name}`);
  }
}

function checkPath(path: Place): void {
  const value = path.at("value");
  const { text } = value;
  if (text === undefined || !["Exact", "PathPrefix"].includes(path.at("type").text ?? "")) return;
  if (!text.startsWith("/"))
    value.mustBe("a path that starts with /", PLAIN_PATH.test(text) ? `/${text}` : undefined, "schema");
  else if (/\/\/|\/\.\.?(\/|$)|%2f/i.test(text))
    value.mustBe("a path without //, /./, /../ or %2F", undefined, "schema");
  else if (!PLAIN_PATH.test(text))
    value.mustBe("a plain path with no query; a regex needs type: RegularExpression", undefined, "schema");
}

function checkRpc(rpc: Place): void {
  if (!rpc.at("service").isSet && !rpc.at("method").isSet) checkSomeOf(rpc, ["service", "method"], "schema");
  if (rpc.at("type").text !== "Exact") return;
  if (!/^\.?[a-z_]\w*(\.[a-z_]\w*)*$/i.test(rpc.at("service").text ?? "a"))
    rpc.at("service").mustBe("a protobuf service's full name, such as shop.Books", undefined, "schema");
  if (!/^[a-z_]\w*$/i.test(rpc.at("method").text ?? "a"))
    rpc.at("method").mustBe("a method's name alone, such as List", undefined, "schema");
}

function checkFilters(filters: Place): void {
  const types = filters.each("*.type").filter(({ text }) => ONCE_ONLY.includes(text ?? ""));
  checkDistinct(types, "schema");
  if (types.some(({ text }) => text === "RequestRedirect"))
    types.find(({ text }) => text === "URLRewrite")?.fault("schema", "cannot be used beside a RequestRedirect filter");
  for (const filter of filters.items) checkUnion(filter, FILTERS);
  for (const path of filters.each("*.requestRedirect.path", "*.urlRewrite.path")) checkUnion(path, PATH_MODIFIERS);
}

function checkRule(rule: Place): void {
  for (const path of rule.each("matches.*.path")) checkPath(path);
  for (const rpc of rule.each("matches.*.method")) if (rpc.text === undefined) checkRpc(rpc);
  for (const filters of rule.each("filters", "backendRefs.*.filters")) checkFilters(filters);
  for (const backend of rule.at("backendRefs").items)
    if (backend.at("group").text === "" && backend.at("kind").text === "Service" && !backend.at("port").isSet)
      backend.at("port").fault("schema", "is required for a Service");
  if (rule.each("filters.*.requestRedirect").length > 0) checkApart(rule, "filters", ["backendRefs"], "schema");
  const matches = rule.at("matches").items;
  if (matches.length !== 1 || matches[0]?.at("path").at("type").text !== "PathPrefix")
    for (const action of ["requestRedirect", "urlRewrite"])
      rule
        .each(`filters.*.${action}.path.replacePrefixMatch`)[0]
        ?.fault("schema", "works only in a rule with exactly one match, of type PathPrefix");
  const [whole, backend] = ["request", "backendRequest"].map((key) =>
    goDurationMs(rule.at("timeouts").at(key).text ?? ""),
  );
  if (whole && backend && backend > whole)
    rule.at("timeouts").at("backendRequest").mustBe("no longer than timeouts.request", undefined, "schema");
}

export function checkGatewayRoute(root: Place): undefined {
  const parents = root.each("spec.parentRefs.*");
  checkDistinct(
    parents.map((parent) => {
      const identity = ["group", "kind", "namespace", "name", "sectionName", "port"].map((key) => parent.at(key).value);
      return parent.parent?.child(parent.key, identity.join()) ?? parent;
    }),
    "schema",
  );
  for (const rule of root.each("spec.rules.*")) checkRule(rule);
  if (isForLinkerd(root)) checkLinkerdRoute(root);
}

import { rightName } from "../corrections.js";
import { checkNetwork } from "../networks.js";
import type { Place } from "../place.js";
import { checkApart, checkSomeOf } from "../values.js";

const CONDITION_KEYS = [
  "source.ip",
  "remote.ip",
  "source.namespace",
  "source.serviceAccount",
  "source.principal",
  "request.auth.principal",
  "request.auth.audiences",
  "request.auth.presenter",
  "destination.ip",
  "destination.port",
  "connection.sni",
];
const OPEN_KEY =
  /^(request\.headers|request\.auth\.claims|experimental\.envoy\.filters\..*?)\[.+\]$|^source\.trustDomain$/s;
const IDENTITY_FIELDS = ["principals", "notPrincipals", "namespaces", "notNamespaces"];

function checkPort(port: Place): void {
  if (!/^\d+$/.test(port.text ?? "1") || Number(port.text) > 65535)
    port.mustBe("one port number, with no name, range or *");
}

function checkCondition(condition: Place): void {
  const key = condition.at("key");
  const values = condition.each("values.*", "notValues.*");
  checkSomeOf(condition, ["values", "notValues"]);
  if (key.text !== undefined && !CONDITION_KEYS.includes(key.text) && !OPEN_KEY.test(key.text)) {
    const [, map, name] = /^request\.(header|auth\.claim)s?[.[]([^\]]+)\]?$/.exec(key.text) ?? [];
    const correction = map ? `request.${map}s[${name}]` : rightName(key.text, CONDITION_KEYS);
    key.mustBe("a condition that Istio knows, such as request.headers[NAME] or source.namespace", correction);
  }
  for (const value of values) {
    if (value.text === "") value.refuse("must not be empty");
    else if (key.text?.endsWith(".ip")) checkNetwork(value);
    else if (key.text === "destination.port") checkPort(value);
  }
}

function checkRule(rule: Place): void {
  for (const [side, key] of [
    ["from", "source"],
    ["to", "operation"],
  ] as const) {
    for (const entry of rule.each(`${side}.*`)) {
      checkSomeOf(entry, [key]);
      if (entry.at(key).isSet && !entry.at(key).entries.some(({ isFilled }) => isFilled))
        entry.at(key).refuse(`needs a field; leave ${side} out to match everything`);
      for (const value of entry.each(`${key}.*.*`)) {
        const list = String(value.parent?.key);
        if (value.text === "") value.refuse("must not be empty");
        else if (/ipBlocks$/i.test(list)) checkNetwork(value);
        else if (/ports$/i.test(list)) checkPort(value);
      }
    }
  }
  for (const source of rule.each("from.*.source"))
    for (const key of ["serviceAccounts", "notServiceAccounts"]) checkApart(source, key, IDENTITY_FIELDS, "schema");
  for (const condition of rule.each("when.*")) checkCondition(condition);
}

export function checkAuthorizationPolicy(root: Place): void {
  const spec = root.at("spec");
  const action = spec.at("action").text ?? "ALLOW";
  if ((action === "DENY" || action === "CUSTOM") && !spec.at("rules").isSet)
    spec.at("rules").refuse(`is required with action ${action}; one empty rule matches every request`, "[{}]");
  if (action === "CUSTOM" && !spec.at("provider").at("name").isFilled)
    spec.at("provider").refuse("needs name with action CUSTOM");
  if (/^(ALLOW|DENY|AUDIT)$/.test(action) && spec.at("provider").isSet)
    spec.at("provider").refuse("cannot be set unless action is CUSTOM");
  for (const rule of spec.each("rules.*")) checkRule(rule);
}

export function checkPeerAuthentication(root: Place): void {
  const byPort = root.at("spec").at("portLevelMtls");
  if (byPort.isSet && root.each("spec.selector.matchLabels.*").length === 0)
    byPort.fault("schema", "works only with a selector");
  for (const port of byPort.entries)
    if (!/^\+?\d+$/.test(String(port.key)) || Number(port.key) < 1 || Number(port.key) > 65535)
      port.fault("schema", "is not a port number from 1 to 65535");
}

export function checkRequestAuthentication(root: Place): void {
  for (const rule of root.each("spec.jwtRules.*")) {
    checkSomeOf(rule, ["issuer", "jwksUri", "jwks_uri"]);
    if (!/^https?:/i.test(rule.at("jwksUri").text ?? "https:"))
      rule.at("jwksUri").mustBe("a URL that starts with https:// or http://", undefined, "schema");
    if (!/^\s*(\{|$)/.test(rule.at("jwks").text ?? ""))
      rule.at("jwks").mustBe("a JSON Web Key Set; a URL goes in jwksUri");
  }
}

import { isIP } from "../../../support/ip.js";
import { rightName } from "../corrections.js";
import { checkLabelValues } from "../metadata.js";
import { checkNetwork } from "../networks.js";
import type { Place } from "../place.js";
import { checkApart, checkDistinct, checkGoDuration, checkRange, checkSomeOf } from "../values.js";
import { checkExportTo, checkHost, checkLabel, checkMilliseconds, checkProtocol, checkScopedHost } from "./values.js";

const POLICY_PARTS = ["loadBalancer", "connectionPool", "outlierDetection", "tls"];

function checkTrafficPolicy(policy: Place): void {
  const pool = policy.at("connectionPool");
  checkSomeOf(pool, ["tcp", "http"]);
  for (const count of pool.each("tcp.maxConnections", "http.*")) checkRange(count, 0);
  for (const time of policy.each(
    "connectionPool.tcp.connectTimeout",
    "connectionPool.tcp.idleTimeout",
    "outlierDetection.interval",
    "outlierDetection.baseEjectionTime",
  ))
    if (time.key === "idleTimeout") checkGoDuration(time);
    else checkMilliseconds(time);
  const outliers = policy.at("outlierDetection");
  for (const share of outliers.each("maxEjectionPercent", "minHealthPercent")) checkRange(share, 0, 100);
  if (outliers.at("consecutiveLocalOriginFailures").isFilled && !outliers.at("splitExternalLocalOriginErrors").isFilled)
    outliers.at("consecutiveLocalOriginFailures").refuse("works only with splitExternalLocalOriginErrors: true");
  const tls = policy.at("tls");
  if (tls.at("mode").text === "MUTUAL")
    for (const file of ["clientCertificate", "privateKey"]) checkSomeOf(tls, ["credentialName", file]);
  checkApart(tls, "credentialName", ["clientCertificate", "privateKey", "caCertificates"]);
}

export function checkDestinationRule(root: Place): void {
  const spec = root.at("spec");
  checkHost(spec.at("host"));
  checkExportTo(root);
  checkDistinct(spec.each("subsets.*.name"));
  for (const name of spec.each("subsets.*.name")) checkLabel(name);
  for (const labels of spec.each("subsets.*.labels")) checkLabelValues(labels);
  for (const policy of spec.each("trafficPolicy", "subsets.*.trafficPolicy")) {
    if (policy.entries.length === 0) policy.refuse("needs a setting, or leave it out");
    checkTrafficPolicy(policy);
    for (const forPort of policy.each("portLevelSettings.*")) {
      checkSomeOf(forPort, ["port"]);
      checkSomeOf(forPort, POLICY_PARTS);
      checkTrafficPolicy(forPort);
    }
  }
}

function checkServerTls(server: Place): void {
  const tls = server.at("tls");
  const protocol = server.at("port").at("protocol").text?.toUpperCase() ?? "";
  const mode = tls.at("mode").text ?? "PASSTHROUGH";
  if (/^(HTTPS|TLS)$/.test(protocol)) checkSomeOf(server, ["tls"]);
  else if (/^(TCP|UDP|MONGO|REDIS|MYSQL)$/.test(protocol) ? tls.isSet : /^(SIMPLE|\w*MUTUAL)$/.test(mode))
    tls.refuse("cannot be set unless the port's protocol is HTTPS or TLS");
  if (mode === "ISTIO_MUTUAL")
    checkApart(tls, "mode", ["credentialName", "serverCertificate", "privateKey", "caCertificates"]);
  else if (
    /^(SIMPLE|MUTUAL|OPTIONAL_MUTUAL)$/.test(mode) &&
    !tls.at("credentialNames").isFilled &&
    !tls.at("tlsCertificates").isFilled
  )
    for (const file of ["serverCertificate", "privateKey", ...(mode === "SIMPLE" ? [] : ["caCertificates"])])
      checkSomeOf(tls, ["credentialName", file]);
}

export function checkGateway(root: Place): void {
  const spec = root.at("spec");
  checkLabel(root.at("metadata").at("name"));
  checkSomeOf(spec, ["servers"]);
  checkDistinct(spec.each("servers.*.port.name"));
  for (const server of spec.each("servers.*")) {
    checkSomeOf(server, ["hosts"]);
    for (const host of server.each("hosts.*")) checkScopedHost(host, false);
    checkProtocol(server.at("port").at("protocol"));
    checkRange(server.at("port").at("number"), server.at("bind").text?.startsWith("unix://") ? 0 : 1, 65535);
    if (server.at("port").at("targetPort").isFilled)
      server.at("port").at("targetPort").refuse("cannot be set in a Gateway");
    checkServerTls(server);
  }
}

export function checkServiceEntry(root: Place): void {
  const spec = root.at("spec");
  const resolution = spec.at("resolution").text ?? "NONE";
  const endpoints = spec.at("endpoints");
  const isResolved = resolution === "DNS" || resolution === "DNS_ROUND_ROBIN";
  checkExportTo(root);
  for (const host of spec.each("hosts.*")) {
    checkHost(host);
    if (host.text === "*") host.mustBe("one host, or a wildcard with a domain", undefined, "schema");
    else if (isResolved && !endpoints.isFilled && host.text?.startsWith("*"))
      host.refuse(`is a wildcard, which resolution ${resolution} cannot look up: use NONE, or give endpoints`);
  }
  for (const address of spec.each("addresses.*"))
    if (checkNetwork(address) && isResolved && address.text?.includes("/"))
      address.fault("schema", "is a CIDR block, which works only with resolution STATIC or NONE");
  checkDistinct(spec.each("ports.*.number"), "schema");
  for (const port of spec.each("ports.*")) {
    checkLabel(port.at("name"));
    checkProtocol(port.at("protocol"));
  }
  if (resolution === "NONE" && endpoints.isSet)
    endpoints.fault("schema", "cannot be set unless resolution is STATIC or DNS");
  if (resolution === "DNS_ROUND_ROBIN" && endpoints.items.length > 1)
    endpoints.fault("schema", "can hold only one endpoint with resolution DNS_ROUND_ROBIN");
  for (const endpoint of endpoints.each("*")) checkSomeOf(endpoint, ["address", "network"], "schema");
  const names = spec.each("ports.*.name").map(({ text = "" }) => text);
  for (const port of endpoints.each("*.ports.*"))
    if (!names.includes(String(port.key)))
      port.refuse("is not the name of one of spec.ports", rightName(String(port.key), names));
  for (const address of resolution === "STATIC" ? endpoints.each("*.address") : [])
    if (address.text && !isIP(address.text) && !address.text.startsWith("unix://"))
      address.mustBe("an IP address with resolution STATIC; a name needs resolution DNS");
}

export function checkSidecar(root: Place): void {
  const spec = root.at("spec");
  checkSomeOf(spec, ["egress", "ingress", "outboundTrafficPolicy", "inboundConnectionPool"]);
  const egress = spec.each("egress.*");
  for (const listener of egress) {
    checkSomeOf(listener, ["hosts"]);
    for (const host of listener.each("hosts.*")) checkScopedHost(host, true);
  }
  for (const listener of egress.slice(0, -1))
    if (!listener.at("port").isSet) listener.refuse("needs port, since only the last listener may go without one");
  checkDistinct(spec.each("ingress.*.port.number"));
  for (const port of spec.each("ingress.*.port", "egress.*.port")) {
    checkProtocol(port.at("protocol"));
    if (port.at("name").isFilled) checkLabel(port.at("name"));
    if (!port.parent?.at("bind").text?.startsWith("unix://")) checkSomeOf(port, ["number"]);
    checkRange(port.at("number"), 0, 65535);
  }
  for (const endpoint of spec.each("ingress.*.defaultEndpoint"))
    if (!/^$|^unix:\/\/|^(127\.0\.0\.1|0\.0\.0\.0|\[::1?\])?:\d+$/.test(endpoint.text ?? ""))
      endpoint.mustBe("127.0.0.1:PORT, 0.0.0.0:PORT, their IPv6 forms, or unix://PATH");
}

import { load } from "js-yaml";
import { ISTIO_ANNOTATIONS } from "../../../../schema/generated/crds.js";
import { isRecord } from "../../../support/collections.js";
import { isSlipFor } from "../../../support/nearest.js";
import { rightDuration } from "../corrections.js";
import { isLabel } from "../istio/values.js";
import { DURATION_FORM, goDurationMs } from "../values.js";
import {
  type Form,
  GO_BOOLEAN,
  type Holder,
  isCidr,
  isPort,
  listOfEach,
  oneOf,
  PORT,
  QUANTITY,
  type Setting,
  unchecked,
  under,
  WHOLE_NUMBER,
} from "./setting.js";

// What Istio 1.29's injector and istiod read.

const POD = ["Pod"] as const;
const PORTS = listOfEach("port numbers with commas, and no ranges", (item) => isPort(item.trim()));
const CIDRS = listOfEach("CIDR blocks, with commas and no spaces", isCidr);
const orAll = (form: Form): Form => ({
  ...form,
  expected: `*, or ${form.expected}`,
  test: (value) => value === "*" || form.test(value),
});
const ENVOY_LEVELS = oneOf("trace", "debug", "info", "warning", "warn", "error", "critical", "off");

const isDuration = (value: unknown): boolean => typeof value === "string" && goDurationMs(value) !== undefined;
const isTextMap = (value: unknown): boolean =>
  isRecord(value) && Object.values(value).every((each) => typeof each === "string" || each === null);

/** The fields of a ProxyConfig that people set, with the forms that make injection fail. */
const PROXY_FIELDS: Record<string, [expected: string, test: (value: unknown) => boolean] | undefined> = {
  ...unchecked("tracing", "proxyStatsMatcher", "gatewayTopology", "proxyHeaders", "extraStatTags", "discoveryAddress"),
  concurrency: ["a whole number", (value) => /^\d+$/.test(String(value))],
  drainDuration: [DURATION_FORM, isDuration],
  terminationDrainDuration: [DURATION_FORM, isDuration],
  holdApplicationUntilProxyStarts: [
    "true or false, without quotes",
    (value) => /^(true|false|"(y|n|yes|no|on|off)")$/i.test(JSON.stringify(value)),
  ],
  proxyMetadata: ["a mapping of strings: quote its numbers and booleans", isTextMap],
};

/** It can hold credentials, so only a field's name is repeated. */
function proxyConfigFlaws(text: string): ReturnType<NonNullable<Setting["flawsIn"]>> {
  let config: unknown;
  try {
    config = load(text, { json: true }) ?? {};
  } catch {
    return [{ problem: "is not valid YAML", outcome: "injection-fails" }];
  }
  if (!isRecord(config)) return [{ problem: "must be a mapping of ProxyConfig fields", outcome: "injection-fails" }];
  const names = Object.keys(PROXY_FIELDS);
  return Object.entries(config).flatMap(([key, value]): ReturnType<typeof proxyConfigFlaws> => {
    const name = key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
    const meant = name.length < 60 ? names.find((each) => isSlipFor(name, each, names)) : undefined;
    if (meant) return [{ problem: `has ${key}, which is not a field`, correction: meant, outcome: "ignored" }];
    const [expected, test] = (names.includes(name) && PROXY_FIELDS[name]) || [];
    if (!test || value === null || test(value)) return [];
    const right = test === isDuration && typeof value === "string" ? rightDuration(value) : undefined;
    return [
      {
        problem: `has a ${key} that must be ${expected}`,
        correction: right && `${key}: ${right}`,
        outcome: "injection-fails",
      },
    ];
  });
}

/** Every annotation that the API lists, for its name and its place. */
function listed(): [string, Setting][] {
  return Object.entries(ISTIO_ANNOTATIONS).flatMap(([key, kinds]): [string, Setting][] => {
    const on = kinds.filter((kind): kind is Holder => ["Pod", "Service", "Namespace"].includes(kind));
    return on.length > 0 && /(sidecar|proxy|networking)\.istio\.io\//.test(key) ? [[key, { on }]] : [];
  });
}

export function istioSettings(): Map<string, Setting> {
  const readiness = { initialDelaySeconds: WHOLE_NUMBER, periodSeconds: WHOLE_NUMBER, failureThreshold: WHOLE_NUMBER };
  const resources = { proxyCPU: QUANTITY, proxyCPULimit: QUANTITY, proxyMemory: QUANTITY, proxyMemoryLimit: QUANTITY };
  const capture = {
    includeOutboundIPRanges: orAll(CIDRS),
    excludeOutboundIPRanges: CIDRS,
    includeInboundPorts: orAll(PORTS),
    excludeInboundPorts: PORTS,
    excludeOutboundPorts: PORTS,
  };
  const namespaces = listOfEach(
    "namespaces, ., * or ~, with commas",
    (item) => /^[.*~]$/.test(item.trim()) || isLabel(item.trim()),
  );
  return new Map([
    ...listed(),
    ...under("sidecar.istio.io", POD, {
      inject: oneOf("true", "false"),
      rewriteAppHTTPProbers: GO_BOOLEAN,
      capNetBindService: undefined,
    }),
    ...under(
      "sidecar.istio.io",
      POD,
      { ...resources, interceptionMode: oneOf("REDIRECT", "TPROXY", "NONE") },
      "injection-fails",
    ),
    ...under(
      "sidecar.istio.io",
      POD,
      { logLevel: { ...ENVOY_LEVELS, test: (value) => value.includes(":") || ENVOY_LEVELS.test(value) } },
      "pod-fails",
    ),
    ...under("traffic.sidecar.istio.io", POD, capture, "injection-fails"),
    ...under("status.sidecar.istio.io", POD, { port: PORT }, "injection-fails"),
    ...under("readiness.status.sidecar.istio.io", POD, readiness, "injection-fails"),
    ...under("networking.istio.io", ["Service"], { exportTo: namespaces }, "hidden"),
    ["proxy.istio.io/config", { on: POD, flawsIn: proxyConfigFlaws }],
  ]);
}

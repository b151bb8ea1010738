import { parsePolicyDuration } from "../../linkerd/annotations.js";
import { rightDuration } from "../corrections.js";
import { DEFAULT_POLICIES } from "../linkerd/policy.js";
import {
  type Form,
  GO_BOOLEAN,
  GO_DURATION,
  isCidr,
  isPort,
  like,
  listOfEach,
  oneOf,
  PORT,
  QUANTITY,
  type Setting,
  unchecked,
  under,
  WHOLE_NUMBER,
} from "./setting.js";

// What Linkerd 2.20's injector and controllers read. A pod inherits its namespace's config annotations.

const POD = ["Pod", "Namespace"] as const;
const SWITCH = oneOf("enabled", "disabled");
const PULL_POLICY = oneOf("Always", "IfNotPresent", "Never");
const RATIO = like("a number such as 0.5", /^\s*\+?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*$/i);
const COUNT = like("a whole number", /^\s*\+?\d+\s*$/);

function isPortRange(text: string): boolean {
  const [low = "", high = low, ...more] = text.split("-");
  return more.length === 0 && isPort(low) && isPort(high) && Number(low) <= Number(high);
}

const isPortName = (text: string): boolean => /^(?=.*[a-z])[a-z\d]+(-[a-z\d]+)*$/.test(text);

/** proxy-init does not trim these, so a port after a space is not skipped. */
const SKIPPED_PORTS = listOfEach(
  "ports or ranges, with commas and no spaces",
  (item) => item === "" || isPortRange(item),
);
const PORTS = listOfEach(
  "ports or ranges, with commas",
  (item) => /^\s*$/.test(item) || isPortRange(item.replace(/\s*-\s*/, "-").trim()),
);
const NAMED_PORTS = listOfEach(
  "ports, ranges or port names, with commas",
  (item) => item === "" || isPortRange(item.trim()) || isPortName(item.trim()),
);
const POLICY_DURATION: Form = {
  expected: "one whole number and ms, s, m, h or d",
  test: (value) => parsePolicyDuration(value) !== undefined,
  guesses: (value) => [rightDuration(value)],
};
const NATIVE_SIDECAR = { "proxy-enable-native-sidecar": GO_BOOLEAN };

export const LINKERD_SETTINGS = new Map<string, Setting>([
  ...under("linkerd.io", POD, { inject: oneOf("enabled", "disabled", "ingress") }, "not-injected"),
  ...under("config.linkerd.io", [...POD, "Service"], { "opaque-ports": NAMED_PORTS }),
  ...under("config.linkerd.io", POD, {
    ...unchecked("proxy-image", "proxy-version", "debug-image", "debug-image-version", "debug-image-pull-policy"),
    ...unchecked("proxy-log-level", "proxy-additional-env", "enable-debug-sidecar", "close-wait-timeout"),
    ...NATIVE_SIDECAR,
    "admin-port": PORT,
    "control-port": PORT,
    "inbound-port": PORT,
    "outbound-port": PORT,
    "skip-inbound-ports": SKIPPED_PORTS,
    "skip-outbound-ports": SKIPPED_PORTS,
    "proxy-cpu-request": QUANTITY,
    "proxy-cpu-limit": QUANTITY,
    "proxy-cpu-ratio-limit": RATIO,
    "proxy-memory-request": QUANTITY,
    "proxy-memory-limit": QUANTITY,
    "proxy-ephemeral-storage-request": QUANTITY,
    "proxy-ephemeral-storage-limit": QUANTITY,
    "proxy-uid": WHOLE_NUMBER,
    "proxy-gid": like("a whole number", /^[-+]?\d+$/),
    "proxy-admin-shutdown": SWITCH,
    "proxy-await": SWITCH,
    "proxy-log-format": like("plain or json", /^(plain|json)$/i),
    "access-log": like("apache or json", /^(apache|json|)$/i),
    "default-inbound-policy": oneOf(...DEFAULT_POLICIES),
    "enable-external-profiles": GO_BOOLEAN,
    "enable-gateway": GO_BOOLEAN,
    "proxy-metrics-hostname-labels": GO_BOOLEAN,
    "proxy-disable-inbound-protocol-detect-timeout": GO_BOOLEAN,
    "proxy-disable-outbound-protocol-detect-timeout": GO_BOOLEAN,
    "proxy-inbound-connect-timeout": GO_DURATION,
    "proxy-outbound-connect-timeout": GO_DURATION,
    "proxy-inbound-discovery-cache-unused-timeout": GO_DURATION,
    "proxy-outbound-discovery-cache-unused-timeout": GO_DURATION,
    "shutdown-grace-period": GO_DURATION,
  }),
  ...under(
    "config.linkerd.io",
    POD,
    { "image-pull-policy": PULL_POLICY, "proxy-log-http-headers": oneOf("insecure", "off") },
    "injection-fails",
  ),
  ...under(
    "config.linkerd.io",
    POD,
    {
      "skip-subnets": listOfEach("CIDR blocks, with commas", (item) => isCidr(item.trim())),
      "pod-inbound-ports": PORTS,
      "proxy-require-identity-inbound-ports": PORTS,
    },
    "pod-fails",
  ),
  ...under("config.alpha.linkerd.io", POD, { ...NATIVE_SIDECAR, "proxy-wait-before-exit-seconds": WHOLE_NUMBER }),
  ...under("config.beta.linkerd.io", POD, NATIVE_SIDECAR),
  // linkerd/setting-ignored judges the values of these seven and of failure-accrual.
  ...under("retry.linkerd.io", ["Service"], unchecked("http", "grpc", "limit", "timeout")),
  ...under("timeout.linkerd.io", ["Service"], unchecked("request", "response", "idle")),
  ...under("balancer.linkerd.io", ["Service"], {
    "failure-accrual": undefined,
    "failure-accrual-consecutive-max-failures": COUNT,
    "failure-accrual-consecutive-min-penalty": POLICY_DURATION,
    "failure-accrual-consecutive-max-penalty": POLICY_DURATION,
    "failure-accrual-consecutive-jitter-ratio": RATIO,
  }),
  ...under("balancer.alpha.linkerd.io", ["Service"], {
    ...unchecked("failure-accrual-honor-retry-after"),
    "failure-accrual-success-rate-threshold": RATIO,
    "failure-accrual-success-rate-window": POLICY_DURATION,
    "failure-accrual-success-rate-min-requests": COUNT,
    "penalize-failures": GO_BOOLEAN,
    "load-biaser-penalty": POLICY_DURATION,
    "load-biaser-max-retry-after": POLICY_DURATION,
  }),
]);

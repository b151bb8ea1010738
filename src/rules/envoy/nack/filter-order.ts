import { type Any, contentOf, type FieldPath } from "../../../evidence/envoy/messages.js";
import { isTerminal } from "../../../mesh/envoy/validate/extension-types.js";
import { defineConfigRule, type Scan } from "../config-rule.js";
import { quoted } from "../wording.js";

type Filter = { name?: string; typed_config?: Any; disabled?: boolean };

const ENDINGS = {
  http: "the router, envoy.filters.http.router",
  upstream: "the codec, envoy.filters.http.upstream_codec",
  network: "a proxy, such as the HTTP connection manager or tcp_proxy",
};

function check(scan: Scan, kind: keyof typeof ENDINGS, filters: Filter[] = [], at: FieldPath): void {
  const terminals = filters.map(({ typed_config }) =>
    isTerminal(contentOf(typed_config).type, kind === "network" ? kind : "http"),
  );
  const [last, early] = [filters.length - 1, terminals.slice(0, -1).indexOf(true)];
  const nameOf = (index: number): string => quoted(filters[index]?.name ?? "");
  if (early >= 0)
    scan.reject(
      [...at, early],
      `the terminal filter ${nameOf(early)} is not the last of its list`,
      terminals[last] ? "Keep only one terminal filter." : "Move the filters that follow it to before it.",
      { clashesWith: { resource: scan.resource, path: [...at, early + 1] } },
    );
  else if (terminals[last] === false)
    scan.reject(
      [...at, last],
      `the last filter, ${nameOf(last)}, is not a terminal one`,
      `End the list with ${ENDINGS[kind]}.`,
    );
  else if (kind === "http" && filters[last]?.disabled)
    scan.reject([...at, last, "disabled"], "the last filter cannot be disabled", "Remove disabled.");
}

export const filterOrder = defineConfigRule({
  id: "envoy/filter-order",
  axis: "nack",
  stage: "caller",
  page: {
    title: "A list of filters does not end with its one terminal filter",
    cause:
      "The router ends a list of HTTP filters, and the codec ends a list of upstream ones. A proxy, such as the connection manager or tcp_proxy, ends a list of network filters. Envoy rejects a list with one of them anywhere else, or without one.",
    fix: "Put the terminal filter last, and once.",
  },
  watch: (scan) => ({
    "envoy.config.listener.v3.FilterChain": ({ filters }, path) =>
      check(scan, "network", filters, [...path, "filters"]),
    "envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager": ({ http_filters }, path) =>
      check(scan, "http", http_filters, [...path, "http_filters"]),
    "envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager.UpgradeConfig": (
      { filters },
      path,
    ) => check(scan, "http", filters, [...path, "filters"]),
    "envoy.extensions.upstreams.http.v3.HttpProtocolOptions": ({ http_filters }, path) =>
      check(scan, "upstream", http_filters, [...path, "http_filters"]),
    "envoy.extensions.filters.http.router.v3.Router": ({ upstream_http_filters }, path) =>
      check(scan, "upstream", upstream_http_filters, [...path, "upstream_http_filters"]),
  }),
});

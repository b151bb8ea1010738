import { marksOf } from "../../../evidence/envoy/messages.js";
import { defineConfigRule } from "../config-rule.js";

export const filtersMissing = defineConfigRule({
  id: "envoy/filters-missing",
  axis: "behavior",
  stage: "caller",
  page: {
    title: "A filter chain or a connection manager has no filters",
    cause:
      "Envoy accepts an empty list of filters. A chain without network filters closes each connection, and a connection manager without the router never answers.",
    fix: "Add the router to http_filters, or a proxy to the chain.",
  },
  watch: (scan) => ({
    "envoy.config.listener.v3.FilterChain": (chain, path) => {
      // An empty chain is also how a listener turns some connections away on purpose.
      if (!chain.filters && !marksOf(chain)["@invalid"]?.filters)
        scan.report(
          "inert",
          [...path, "filters"],
          "Connections that this filter chain takes are closed: it has no filters.",
          "Add the HTTP connection manager or tcp_proxy, unless that is what you want.",
        );
    },
    "envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager": (manager, path) => {
      if (!manager.http_filters && !marksOf(manager)["@invalid"]?.http_filters)
        scan.report(
          "fails",
          [...path, "http_filters"],
          "Requests hang until they time out: the connection manager has no router.",
          'Write http_filters: [{name: envoy.filters.http.router, typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router}}].',
        );
    },
  }),
});

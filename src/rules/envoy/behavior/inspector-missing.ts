import { contentOf } from "../../../evidence/envoy/messages.js";
import { defineConfigRule } from "../config-rule.js";

/** Any other listener filter may be the inspector, or do its work. */
const BLIND = /\.listener\.(http_inspector|local_ratelimit|original_dst|original_src|proxy_protocol)\./;

export const inspectorMissing = defineConfigRule({
  id: "envoy/inspector-missing",
  axis: "behavior",
  stage: "caller",
  page: {
    title: "A filter chain matches on TLS, and nothing inspects TLS",
    cause:
      "Envoy learns a connection's server name, and that it is TLS, only from the TLS inspector. Without that listener filter, a chain that matches on either is never chosen.",
    fix: "Add envoy.filters.listener.tls_inspector to listener_filters.",
  },
  watch: (scan) => ({
    "envoy.config.listener.v3.Listener": (listener, path) => {
      const { listener_filters: filters = [], filter_chains: chains = [] } = listener;
      if (listener.filter_chain_matcher || listener.address?.socket_address?.protocol === "UDP") return;
      if (!filters.every(({ typed_config }) => BLIND.test(contentOf(typed_config).type))) return;
      for (const [index, { filter_chain_match: match = {} }] of chains.entries()) {
        const field = match.server_names ? "server_names" : match.transport_protocol === "tls" && "transport_protocol";
        if (field)
          scan.report(
            "inert",
            [...path, "filter_chains", index, "filter_chain_match", field],
            `No connection reaches this filter chain: it matches on ${field}, and the listener has no TLS inspector.`,
            'Add to listener_filters {name: envoy.filters.listener.tls_inspector, typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.listener.tls_inspector.v3.TlsInspector}}.',
          );
      }
    },
  }),
});

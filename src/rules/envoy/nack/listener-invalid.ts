import { contentOf, type Listener } from "../../../evidence/envoy/messages.js";
import { defineConfigRule, type Refuse, refuser, type Scan } from "../config-rule.js";
import { quoted } from "../wording.js";

const isUdp = (address: Listener["address"]): boolean => address?.socket_address?.protocol === "UDP";
const isQuic = (listener: Listener): boolean => isUdp(listener.address) && !!listener.udp_listener_config?.quic_options;

function checkAddress(listener: Listener, { set }: Scan, refuse: Refuse): void {
  const { address, internal_listener: internal } = listener;
  refuse(!address && !internal, "address", "it has no address", "Write address: {socket_address: …}.");
  refuse(address && internal, "address", "an internal listener takes no address", "Remove it.");
  refuse(
    address?.envoy_internal_address && !internal,
    "address",
    "a listener cannot have an internal address",
    "Write internal_listener: {} in its place.",
  );
  const extensions = set.bootstrap?.bootstrap_extensions?.map(({ typed_config }) => contentOf(typed_config).type);
  refuse(
    internal && set.bootstrap && !extensions?.some((type) => type.endsWith(".InternalListener")),
    "internal_listener",
    "an internal listener needs an extension that the bootstrap lacks",
    "Add envoy.bootstrap.internal_listener to bootstrap_extensions.",
  );
  for (const [index, other] of (listener.additional_addresses ?? []).entries())
    refuse(
      address && isUdp(other.address) !== isUdp(address),
      ["additional_addresses", index],
      "it has both TCP and UDP addresses",
      "Use one listener for each protocol.",
    );
}

function checkChains(listener: Listener, refuse: Refuse): void {
  const { filter_chains: chains = [], filter_chain_matcher: matcher } = listener;
  const needsChains = !isUdp(listener.address) || isQuic(listener);
  const hasNone = chains.length === 0 && !listener.default_filter_chain;
  refuse(needsChains && hasNone, "filter_chains", "it has no filter chain", "Add filter_chains: [{filters: […]}].");
  refuse(
    !needsChains && chains.length > 0,
    "filter_chains",
    "a UDP listener without QUIC takes no filter chains",
    "Put the UDP proxy in listener_filters, or set udp_listener_config.quic_options.",
  );
  for (const [index, { name, transport_socket: socket, filter_chain_match: match = {} }] of chains.entries()) {
    const at = (...path: (string | number)[]): (string | number)[] => ["filter_chains", index, ...path];
    refuse(matcher && !name, at("name"), "with filter_chain_matcher each chain needs a name", "Name the chain.");
    refuse(
      isQuic(listener) && !contentOf(socket?.typed_config).type.endsWith(".QuicDownstreamTransport"),
      at("transport_socket"),
      "a QUIC listener needs the QUIC transport socket",
      "Give the chain a transport_socket of the type QuicDownstreamTransport.",
    );
    for (const field of ["address_suffix", "suffix_len"] as const)
      refuse(match[field] !== undefined, at("filter_chain_match", field), `${field} is not implemented`, "Remove it.");
    for (const [position, server] of (matcher ? [] : (match.server_names ?? [])).entries()) {
      if (server.includes("*") && !server.startsWith("*."))
        refuse(
          true,
          at("filter_chain_match", "server_names", position),
          `the server name ${quoted(server)} is a partial wildcard`,
          "Write *.DOMAIN, or leave server_names out to match every name.",
        );
    }
  }
}

export const listenerInvalid = defineConfigRule({
  id: "envoy/listener-invalid",
  axis: "nack",
  stage: "caller",
  page: {
    title: "A listener's settings do not fit together",
    cause:
      "Envoy checks a listener as it builds it. It needs an address and, for TCP, a filter chain. A server name may have a * only as its first label. UDP, QUIC and internal listeners each have needs of their own.",
    fix: "Change the field that the finding names.",
  },
  watch: (scan) => ({
    "envoy.config.listener.v3.Listener": (listener, path) => {
      if (listener.api_listener) return;
      checkAddress(listener, scan, refuser(scan, path));
      checkChains(listener, refuser(scan, path));
    },
    "envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager": ({ codec_type }, path) => {
      const { resource } = scan;
      if (
        resource?.type === "lds" &&
        (codec_type === "HTTP3") !== Boolean(resource.body.udp_listener_config?.quic_options)
      )
        scan.reject(
          [...path, "codec_type"],
          "the codec is HTTP3 on a QUIC listener, and only there",
          "Change codec_type, or the listener's protocol and udp_listener_config.quic_options.",
        );
    },
  }),
});

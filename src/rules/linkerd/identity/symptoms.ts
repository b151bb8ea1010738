/** What follows, elsewhere on the path, when a proxy cannot complete a handshake. */
export const HANDSHAKE_SYMPTOMS = [
  "linkerd/endpoints-unreachable",
  "linkerd/calls-shed",
  "linkerd/proxy-cut-off",
  "linkerd/timeout-exceeded",
  "linkerd/circuit-open",
];

export const CERTIFICATE_SYMPTOMS = [
  "linkerd/proxy-certificate-expiry",
  "linkerd/proxy-uncertified",
  ...HANDSHAKE_SYMPTOMS,
];

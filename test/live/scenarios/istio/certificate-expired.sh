# The caller's proxy could not reach istiod to renew its short-lived certificate.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=identity culprit='Deployment/client|Pod/client-.*' status=503
base() { pair "proxy.istio.io/config: '{proxyMetadata: {SECRET_TTL: 30s}}'"; }
# A connection that is already open would outlive the certificate, so no call is made before then.
fault() { pushed; isolate client; sleep 32; }
symptom() { expired && steady; }
expired() { [[ $(envoy_admin certs | jq '.certificates[0].cert_chain[0].expiration_time | fromdate < now') == true ]]; }

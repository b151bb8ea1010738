# The caller's Sidecar is narrow and REGISTRY_ONLY, and includes the destination.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
fault() { istio Sidecar default "egress: [{hosts: [./$WEB_FQDN]}], outboundTrafficPolicy: {mode: REGISTRY_ONLY}"; }
symptom() { holds block_all && steady; }

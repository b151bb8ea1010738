# A gateway's Secret holds a key that is not its certificate's, so Envoy rejects it over SDS.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=nack culprit=Secret/shop-tls status=000
through_edge
url=https://edge/
fault() {
  k create secret generic shop-tls --type=kubernetes.io/tls \
    --from-file=tls.crt="$LAB_STATE/pki/apiserver.crt" --from-file=tls.key="$LAB_STATE/pki/front-proxy-client.key" >/dev/null
  gateway public "{$HTTPS_PORT, hosts: ['*'], tls: {mode: SIMPLE, credentialName: shop-tls}}"
  istio VirtualService web "hosts: ['*'], gateways: [public], http: [{$TO_WEB}]"
}
symptom() { from=deploy/edge rejected Secret && steady; }

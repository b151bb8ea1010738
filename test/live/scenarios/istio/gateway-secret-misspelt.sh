# The Gateway names a Secret that does not exist, so the listener resets every handshake.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=identity culprit='Gateway/public|Secret/web-cert' status=000
through_edge
url=https://edge.$ns/ headers=()
fault() {
  tls_secret web-tls
  gateway public "{$HTTPS_PORT, hosts: [edge.$ns], tls: {mode: SIMPLE, credentialName: web-cert}}"
  istio VirtualService web "hosts: [edge.$ns], gateways: [public], http: [{$TO_WEB}]"
}
symptom() { [[ $(kubectl -n istio-system logs deploy/istiod) == *"$ns/web-cert not found"* ]] && steady; }

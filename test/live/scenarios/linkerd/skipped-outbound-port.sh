# The policy names the caller, but the call bypasses the caller's proxy and so arrives with no identity.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=policy culprit=Deployment/client status=403
base() { pair 'config.linkerd.io/skip-outbound-ports: "80"'; service web-alt "app: web" "name: http, port: 81, targetPort: http"; }
fault() {
  identities callers client
  allow callers "$WEB_SERVER" callers
  server web web
}
symptom() { gives 403 && url=http://web-alt:81/ gives 200; }

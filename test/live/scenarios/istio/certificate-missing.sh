# The destination's agent asks a CA that is not there, so its proxy never gets a certificate.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=identity culprit=Deployment/web status=503 rule=istio/certificate-missing
fault() {
  k patch deploy/web -p '{"spec": {"template": {"spec": {"containers": [{"name": "istio-proxy", "image": "auto", "imagePullPolicy": "IfNotPresent", "env": [{"name": "CA_ADDR", "value": "127.0.0.1:1"}]}]}}, "strategy": {"type": "Recreate", "rollingUpdate": null}}}' >/dev/null
  sleep 40
}

# A pod without a proxy carries the label of one that has.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=identity culprit=Deployment/web field=tlsMode status=503
base() {
  workload client client
  workload web web "sidecar.istio.io/inject: 'false', security.istio.io/tlsMode: istio"
  service web "app: web"
}

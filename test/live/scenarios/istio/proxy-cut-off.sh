# The caller's proxy has lost istiod, and still sends to a pod that is gone.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit='Deployment/client|Pod/client-.*' status='503|000'
fault() {
  retry gives 200
  isolate client
  restart web
  ready
}
symptom() { gives "$status"; }

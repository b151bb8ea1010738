# The identity service is scaled to zero, so the pod that replaced web's gets no certificate and never starts.
source "${BASH_SOURCE%/*}/../helpers.sh"
source "${BASH_SOURCE%/*}/../control-plane.sh"
axis=identity culprit=Deployment/linkerd-identity status='503|504'
fault() {
  scale identity 0
  k delete pod -l app=web >/dev/null
}
undo() { scale identity 1; }

# The identity service is scaled to zero. Calls work until a certificate expires or a pod restarts.
source "${BASH_SOURCE%/*}/../helpers.sh"
source "${BASH_SOURCE%/*}/../control-plane.sh"
axis=identity culprit=Deployment/linkerd-identity expect_operator=named expect_status=named
fault() { scale identity 0; }
undo() { scale identity 1; }

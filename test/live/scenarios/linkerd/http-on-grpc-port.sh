# A GRPCRoute makes the port HTTP/2, so an HTTP/1 caller fails with no status.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=behavior culprit=GRPCRoute/echo status=000
fault() {
  grpc_route echo "$WEB_PARENT" Get
  retry accepted grpcroute/echo
}

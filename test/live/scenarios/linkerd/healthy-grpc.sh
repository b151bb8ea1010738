# GRPCRoutes cover the method on both sides, and the inbound one carries the authorization.
source "${BASH_SOURCE%/*}/../helpers.sh"
url=grpc://echo:9090/lab.Echo/Get status=OK
fault() {
  service echo "app: web" "name: grpc, port: 9090"
  grpc_route echo "group: core, kind: Service, name: echo, port: 9090" Get
  port_server web grpc "proxyProtocol: gRPC"
  retry gives PERMISSION_DENIED
  grpc_route get "$WEB_SERVER" Get
  identities callers client
  allow callers "group: gateway.networking.k8s.io, kind: GRPCRoute, name: get" callers
}
symptom() { gives OK && url=grpc://echo:9090/lab.Echo/List gives NOT_FOUND; }

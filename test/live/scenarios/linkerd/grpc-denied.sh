# The gRPC port admits one identity, and it is not the caller's.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=policy culprit='MeshTLSAuthentication/callers|AuthorizationPolicy/callers' url=grpc://echo:9090/lab.Echo/Get status=PERMISSION_DENIED
fault() {
  service echo "app: web" "name: grpc, port: 9090"
  apply <<<"{apiVersion: v1, kind: ServiceAccount, metadata: {name: billing}}"
  identities callers billing
  allow callers "$WEB_SERVER" callers
  port_server web grpc "proxyProtocol: gRPC"
}

# A gRPC call that an ALLOW rule lists.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
url=grpc://echo:9090/lab.Echo/Get status=OK
fault() {
  service echo "app: web" "name: grpc, port: 9090"
  istio AuthorizationPolicy echo "$ON_WEB, rules: [{to: [{operation: {paths: [/lab.Echo/Get]}}]}]"
  pushed
}

# The application itself ends the call with UNAVAILABLE, as a proxy with no endpoint would.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
url=grpc://echo:9090/lab.Echo/Status14 status=UNAVAILABLE
fault() {
  service echo "app: web" "name: grpc, port: 9090"
  url=grpc://echo:9090/lab.Echo/Get retry gives OK
}

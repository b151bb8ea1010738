# The application itself ends the call with UNAVAILABLE, as a proxy in failfast would.
source "${BASH_SOURCE%/*}/../helpers.sh"
url=grpc://echo:9090/lab.Echo/Status14 status=UNAVAILABLE
fault() { service echo "app: web" "name: grpc, port: 9090"; }
symptom() { url=grpc://echo:9090/lab.Echo/Get gives OK && gives UNAVAILABLE; }

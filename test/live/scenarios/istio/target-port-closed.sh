# The Service forwards to a port that nothing listens on. Without the status this may be a warning.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=Service/web status=503 expect_operator=named
fault() { service web "app: web" "name: http, port: 80, targetPort: 8081"; keep_calling "$url"; }

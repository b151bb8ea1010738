# The Service forwards to a port that nothing listens on. A pod may listen on ports that it does not declare, so without the status this may be a warning.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=behavior culprit=Service/web status=502 expect_operator=named
fault() { service web "app: web" "name: http, port: 80, targetPort: 8081"; keep_calling "$url"; }

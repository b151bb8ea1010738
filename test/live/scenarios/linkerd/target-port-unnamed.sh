# No container has the port that the Service names, so it has no endpoints although its pod is Ready.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=behavior culprit=Service/web status='503|504'
fault() { service web "app: web" "name: http, port: 80, targetPort: web"; }

# The HTTPRoute names the container's port, which the Service lacks. It is Accepted, and its timeout never applies.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=behavior culprit=HTTPRoute/deadline url=http://web/delay/600
fault() { route deadline "group: core, kind: Service, name: web, port: 8080" "{timeouts: {request: 100ms}}"; }
symptom() { accepted httproute.gateway.networking.k8s.io/deadline && always 200; }

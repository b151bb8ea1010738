# The pathRegex is an OpenAPI template. The proxy cannot compile it and drops the route, timeout and all.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=behavior culprit=ServiceProfile/$WEB_FQDN url=http://web/delay/600
fault() { profile "$WEB_FQDN" "routes: [{name: slow, condition: {pathRegex: '/delay/{id}'}, timeout: 100ms}]"; sleep 2; }
symptom() { always 200; }

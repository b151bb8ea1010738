# The route names the container's port, which the Service does not have.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=VirtualService/web field=port status=503
fault() { istio VirtualService web "hosts: [web], http: [{route: [{destination: {host: web, port: {number: 8080}}}]}]"; }

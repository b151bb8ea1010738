# The route names a Service that does not exist.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=VirtualService/web field=host status=503 answered_by=proxy
fault() { istio VirtualService web "hosts: [web], http: [{route: [{destination: {host: wep}}]}]"; }

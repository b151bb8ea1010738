# A route in the caller's namespace names its destination as web, which means a Service of that namespace.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=VirtualService/web field=host from_ns=$ns-front url=http://web.$ns/ status=503
base() { apart; }
fault() { ns=$from_ns istio VirtualService web "hosts: [$WEB_FQDN], http: [{$TO_WEB}]"; }

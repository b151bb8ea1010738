# The VirtualService that gives a Service its only backend is exported to its own namespace only.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=VirtualService/books field=exportTo from_ns=$ns-front url=http://books.$ns/ status=503
base() { apart; }
fault() {
  service books "app: none"
  istio VirtualService books "hosts: [books], http: [{$TO_WEB}]"
  retry gives 200
  istio VirtualService books "hosts: [books], exportTo: [.], http: [{$TO_WEB}]"
}

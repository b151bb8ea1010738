# Two istiod replicas, each of which knows only its own proxies.
source "${BASH_SOURCE%/*}/../istiod.sh"
base() { scale_istiod 2; versioned; }
fault() {
  istio DestinationRule web "host: web, $SUBSET_V1"
  istio VirtualService web "hosts: [web], http: [{$TO_V1}]"
  pushed
}
undo() { scale_istiod 1; }

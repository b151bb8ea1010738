# The subsets are defined in the Service's namespace, and the caller is in another.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
from_ns=$ns-front url=http://web.$ns/
base() { apart; }
fault() {
  istio DestinationRule web "host: web, $SUBSET_V1"
  istio VirtualService web "hosts: [web], http: [{$TO_V1}]"
  pushed
}

# A call to one pod of a StatefulSet, by its own name.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
url=http://db-0.db:8080/
base() { workload client client; statefulset db; }

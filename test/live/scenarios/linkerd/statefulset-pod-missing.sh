# The StatefulSet has one pod and the caller dials a third. The name does not resolve, so no proxy sees the call.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=behavior culprit='StatefulSet/db|Service/db' url=http://db-2.db:8080/ status=000
base() { workload client client; statefulset db; }
symptom() { url=http://db-0.db:8080/ gives 200 && gives 000; }

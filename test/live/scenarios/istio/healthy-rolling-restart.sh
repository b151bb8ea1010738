# A rolling restart under steady traffic, slow enough to be in progress during every diagnosis.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
base() {
  pair "" "proxy.istio.io/config: '{terminationDrainDuration: 3s}'"
  k patch deploy/web -p '{"spec": {"replicas": 2, "template": {"spec": {"terminationGracePeriodSeconds": 5,
    "containers": [{"name": "app", "lifecycle": {"preStop": {"sleep": {"seconds": 2}}}}]}}}}' >/dev/null
}
fault() {
  keep_calling "$url"
  k patch deploy/web -p '{"spec": {"minReadySeconds": 15, "strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}}' >/dev/null
  k rollout restart deploy/web >/dev/null
}
symptom() { always 200 && [[ $(k rollout status deploy/web --watch=false) == Waiting* ]]; }

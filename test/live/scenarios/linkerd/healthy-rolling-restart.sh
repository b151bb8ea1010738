# A rolling restart under steady traffic. It takes over half a minute, so it is in progress during every diagnosis.
source "${BASH_SOURCE%/*}/../helpers.sh"
base() {
  pair
  k patch deploy/web -p '{"spec": {"template": {"spec": {"terminationGracePeriodSeconds": 4,
    "containers": [{"name": "app", "lifecycle": {"preStop": {"sleep": {"seconds": 2}}}}]}}}}' >/dev/null
  k scale deploy/web --replicas=3 >/dev/null
}
fault() {
  keep_calling "$url"
  k patch deploy/web -p '{"spec": {"minReadySeconds": 8, "strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}}' >/dev/null
  k rollout restart deploy/web >/dev/null
}
symptom() { always 200 && [[ $(k rollout status deploy/web --watch=false) == Waiting* ]]; }

# Both ends belong to a canary revision, so the default istiod knows neither.
source "${BASH_SOURCE%/*}/../istiod.sh"
base() {
  istioctl install -y -f "$LAB_HOME/istio.yaml" --set profile=minimal --revision canary \
    --set "tag=$(control get deploy/istiod -o jsonpath='{..image}' | cut -d : -f 2)" >/dev/null 2>&1
  kubectl label namespace "$ns" istio-injection- istio.io/rev=canary >/dev/null
  pair
}
symptom() { holds istiod-canary && steady; }
undo() {
  [[ -n $(control get deploy/istiod-canary --ignore-not-found -o name) ]] || return 0
  istioctl uninstall -y --revision canary >/dev/null 2>&1
  control wait --for=delete pod -l istio.io/rev=canary >/dev/null
}

# Helpers for scenarios that change Istio's control plane, on top of those for Linkerd's.
source "${BASH_SOURCE%/*}/istio-helpers.sh"
source "${BASH_SOURCE%/*}/control-plane.sh"

ISTIOD='Deployment/istiod|Pod/istiod-.*'

control() { kubectl -n istio-system "$@"; }
replicas() { control get pods -l "app=$1,istio.io/rev=default" -o jsonpath='{.items[*].metadata.name}'; }

# settle_istiod COUNT: wait until it has that many pods, all ready.
settle_istiod() {
  control rollout status deploy/istiod --timeout=3m >/dev/null
  retry has_replicas istiod "$1"
}
scale_istiod() { control scale deploy/istiod --replicas="$1" >/dev/null; settle_istiod "$1"; }
replace_istiod() { control delete pod -l app=istiod --grace-period=1 >/dev/null; settle_istiod 1; }

# root_istio KIND NAME SPEC and remove_from_root KIND NAME: an object in the mesh's root namespace.
root_istio() { ns=istio-system istio "$@" 2>/dev/null; }
remove_from_root() { control delete "$1" "$2" --ignore-not-found >/dev/null; }

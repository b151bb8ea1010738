# A call from outside the mesh, through the namespace's own gateway, to a strict backend.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
through_edge
fault() {
  istio PeerAuthentication web "$ON_WEB, mtls: {mode: STRICT}"
  expose
}

# The gateway verifies the token and does not forward it to a backend that demands one.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=RequestAuthentication/edge field=forwardOriginalToken status=403
through_edge
headers+=("Authorization: Bearer $(jwt "$JWT_KEY")")
fault() {
  expose
  require_jwt
  retry gives 200
  k get requestauthentication login -o json |
    jq '{apiVersion, kind, metadata: {name: "edge"}, spec: (.spec | .selector.matchLabels.app = "edge")}' | apply
}

# An ingress-mode proxy goes where l5d-dst-override says. The Service that was dialled has no pods, and that does not matter.
source "${BASH_SOURCE%/*}/../helpers.sh"
from=deploy/ingress url=http://placeholder/ headers=("l5d-dst-override: $WEB_FQDN:80")
base() {
  workload ingress ingress "" "linkerd.io/inject: ingress"
  workload web web
  service web "app: web"
  service placeholder "app: placeholder"
}

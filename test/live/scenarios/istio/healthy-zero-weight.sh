# A subset with no pods is still in the split, at weight zero.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
base() { versioned; }
fault() {
  istio DestinationRule web "host: web, subsets: [{name: v1, labels: {version: v1}}, {name: v2, labels: {version: v2}}]"
  istio VirtualService web "hosts: [web], http: [{route: [{destination: {host: web, subset: v1}, weight: 100}, {destination: {host: web, subset: v2}, weight: 0}]}]"
}
symptom() { holds "|v1|$WEB_FQDN" && always 200; }

# A rejected patch has been deleted. The route table is as it was, so Envoy has updated nothing, and its log still has the rejection.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
fault() {
  istio VirtualService web "hosts: [web], exportTo: [.], http: [{$TO_WEB}]"
  filter aliases client "$(host_patch 'domains: [web]'), $(cluster_patch 'dns_refresh_rate: 0.0001s')"
  retry rejected RouteConfiguration
  k delete envoyfilter aliases >/dev/null
  pushed
}

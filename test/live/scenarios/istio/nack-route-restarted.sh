# The caller restarts under a route rejection. It turns ready with no route table, and answers 404.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=nack culprit=EnvoyFilter/aliases status=404
fault() {
  filter aliases client "$(host_patch 'domains: [web]')"
  retry rejected RouteConfiguration
  restart client
  ready
}

# The namespace has moved back to the default revision, and the canary was uninstalled before the caller was restarted.
source "${BASH_SOURCE%/*}/healthy-revision.sh"
axis=behavior culprit=Deployment/client expect_tenant=error
fault() {
  kubectl label namespace "$ns" istio.io/rev- istio-injection=enabled >/dev/null
  restart web
  ready
  retry gives 200
  undo
}
symptom() { [[ $(envoy_admin 'stats?filter=xds-grpc.*upstream_rq_active') == *": 0" ]]; }

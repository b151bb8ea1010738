# The caller's proxy tells istiod that it is of a release long out of support.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=identity culprit=Deployment/client expect_operator=named expect_status=named expect_tenant=any
base() {
  workload client client "" "proxy.istio.io/config: '{proxyMetadata: {ISTIO_META_ISTIO_VERSION: 1.25.0}}'"
  workload web web
  service web "app: web"
}

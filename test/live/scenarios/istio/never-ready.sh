# The application fails its readiness probe, so the Service has no ready endpoint.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=Deployment/web status=503
fault() {
  k patch deploy/web -p '{"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null},
    "template": {"spec": {"containers": [{"name": "app", "readinessProbe": {"httpGet": {"path": "/status/418"}}}]}}}}' >/dev/null
  retry probe_failed
}
probe_failed() { [[ $(k get events --field-selector reason=Unhealthy) == *"statuscode: 418"* ]]; }

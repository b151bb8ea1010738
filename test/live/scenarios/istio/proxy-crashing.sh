# An annotation gives the destination's Envoy a flag that it refuses, so its proxy never starts.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=Deployment/web rule=istio/proxy-down status=503
fault() {
  k patch deploy/web -p '{"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null},
    "template": {"metadata": {"annotations": {"sidecar.istio.io/logLevel": "verbose"}}}}}' >/dev/null
  retry crashes
}
crashes() { [[ $(k get pod -l app=web) == *CrashLoopBackOff* ]]; }

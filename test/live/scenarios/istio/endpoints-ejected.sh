# Outlier detection ejects the only endpoint after one error, for ten minutes.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=DestinationRule/web field=outlierDetection status=503
fault() {
  istio DestinationRule web "host: web, trafficPolicy: {outlierDetection: {consecutive5xxErrors: 1, interval: 1s, baseEjectionTime: 600s, maxEjectionPercent: 100}}"
}
symptom() { url=http://web/status/500 send >/dev/null; steady; }

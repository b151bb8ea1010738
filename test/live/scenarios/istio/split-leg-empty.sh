# A fifth of the calls go to a subset whose Deployment is gone. The other calls work.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit='DestinationRule/web|VirtualService/web' status=503
base() { versioned; }
fault() {
  istio DestinationRule web "host: web, subsets: [{name: v1, labels: {version: v1}}, {name: v2, labels: {version: v2}}]"
  istio VirtualService web "hosts: [web], http: [{route: [{destination: {host: web, subset: v1}, weight: 80}, {destination: {host: web, subset: v2}, weight: 20}]}]"
}
symptom() { gives 503; }

# The call's header selects the one subset that has pods.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
headers=("x-canary: on" "Authorization: Bearer eyJhbGciOiJIUzI1NiJ9.s3cr3t.s3cr3t")
base() { versioned; }
fault() {
  istio DestinationRule web "host: web, subsets: [{name: v0, labels: {version: v0}}, {name: v1, labels: {version: v1}}]"
  istio VirtualService web "hosts: [web], http: [{match: [{headers: {x-canary: {exact: 'on'}}}], headers: {request: {add: {x-api-key: s3cr3t}}}, $TO_V1},
    {route: [{destination: {host: web, subset: v0}}]}]"
}
symptom() { (headers=() && gives 503) && steady; }

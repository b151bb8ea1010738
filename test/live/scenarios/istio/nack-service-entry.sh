# A TLS ServiceEntry has a wildcard inside a label, which Envoy cannot match by SNI.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=nack culprit=ServiceEntry/buckets
fault() { istio ServiceEntry buckets "hosts: ['*-eu.example.com'], exportTo: [.], resolution: NONE, ports: [{number: 443, name: tls, protocol: TLS}]"; }
symptom() { rejected Listener && steady; }

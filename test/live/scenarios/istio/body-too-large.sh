# A buffer filter at the destination refuses the body. The 413 is the proxy's, and not the application's.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=EnvoyFilter/small method=POST headers=("content-length: 10") status=413 answered_by=proxy
fault() { filter small web "$(http_filter_patch SIDECAR_INBOUND buffer "'@type': $TYPE.filters.http.buffer.v3.Buffer, max_request_bytes: 4")"; }
symptom() { [[ $(send -d 0123456789) == "$status" ]]; }

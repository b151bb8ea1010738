# An EnvoyFilter adds an RBAC filter of its own.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=EnvoyFilter/guard status=403
fault() {
  filter guard web "$(http_filter_patch SIDECAR_INBOUND guard "'@type': $TYPE.filters.http.rbac.v3.RBAC,
    rules: {action: DENY, policies: {root: {permissions: [{url_path: {path: {exact: /}}}], principals: [{any: true}]}}}")"
}

# The only authorization is by network, and makes an exception of the range that holds the caller.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=policy culprit=NetworkAuthentication/internal status=403
fault() {
  apply <<<"{apiVersion: policy.linkerd.io/v1alpha1, kind: NetworkAuthentication, metadata: {name: internal},
    spec: {networks: [{cidr: 10.0.0.0/8, except: [10.244.0.0/16]}]}}"
  apply <<<"{apiVersion: policy.linkerd.io/v1alpha1, kind: AuthorizationPolicy, metadata: {name: callers},
    spec: {targetRef: {$WEB_SERVER}, requiredAuthenticationRefs: [{group: policy.linkerd.io, kind: NetworkAuthentication, name: internal}]}}"
  server web web
}

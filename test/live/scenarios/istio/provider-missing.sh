# A CUSTOM policy names an authorizer that the mesh does not define.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=AuthorizationPolicy/sso field=provider status=403
fault() { istio AuthorizationPolicy sso "$ON_WEB, action: CUSTOM, provider: {name: oauth}, rules: [{to: [{operation: {paths: ['/*']}}]}]"; }

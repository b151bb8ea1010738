# A DENY policy matches the call, but is a dry run.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
fault() {
  apply <<<"{apiVersion: security.istio.io/v1, kind: AuthorizationPolicy, metadata: {name: lockdown, annotations: {istio.io/dry-run: 'true'}}, spec: {$ON_WEB, action: DENY, rules: [{}]}}"
}
symptom() { from=deploy/web holds lockdown && steady; }

# Of five callers, one is busy when the profile arrives. It alone goes on without the profile's retries.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=behavior culprit='Deployment/client|Pod/client-.*' url=http://web/flaky status=500
base() { pair; k scale deploy/client --replicas=5 >/dev/null; }
fault() {
  mapfile -t callers < <(k get pods -l app=client -o name)
  from=${callers[2]} keep_calling http://web/
  profile "$WEB_FQDN" "routes: [{name: flaky, condition: {pathRegex: /flaky}, isRetryable: true}]"
  sleep 2
}
two_calls() { from=$1 send; from=$1 send; }
symptom() {
  for index in 0 1 3 4; do [[ $(two_calls "${callers[index]}") == 200200 ]] || return 1; done
  [[ $(two_calls "${callers[2]}") == *500* ]]
}

# The profile arrives once the caller's proxy is idle. Its metrics still show policy mode, but its next call follows the profile.
# A twin with the same past makes that call, so that the caller's own metrics stay as they are.
source "${BASH_SOURCE%/*}/../helpers.sh"
url=http://web/flaky
base() { pair; workload twin twin; }
fault() {
  for caller in client twin; do from=deploy/$caller url=http://web/ retry gives 200; done
  go_idle
  profile "$WEB_FQDN" "routes: [{name: flaky, condition: {pathRegex: /flaky}, isRetryable: true}]"
  sleep 2
}
symptom() { from=deploy/twin always 200; }

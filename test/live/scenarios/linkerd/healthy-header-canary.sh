# A canary chosen by headers. The match, an added header and the environment each hold a secret that no output may show.
source "${BASH_SOURCE%/*}/../helpers.sh"
headers=("x-canary: always" "authorization: Bearer s3cr3t-match")
base() { shop; k set env deploy/client deploy/web-v2 API_TOKEN=s3cr3t-env >/dev/null; }
fault() {
  route canary "$WEB_PARENT" "{
      matches: [{headers: [{name: x-canary, value: always}, {name: authorization, value: Bearer s3cr3t-match}]}],
      filters: [{type: RequestHeaderModifier, requestHeaderModifier: {add: [{name: x-upstream-key, value: s3cr3t-added}]}}],
      backendRefs: [{name: web-v2, port: 80}]},
    {backendRefs: [{name: web-v1, port: 80}]}"
  retry accepted httproute.gateway.networking.k8s.io/canary
}
answered_by() { [[ $(in_caller curl -s -m 8 "${@:2}" "$url" "$url" "$url" "$url" | grep -c "^$1-") == 4 ]]; }
symptom() { answered_by web-v2 -H "${headers[0]}" -H "${headers[1]}" && answered_by web-v1 -H "${headers[0]}"; }

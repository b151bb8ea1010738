# sp-validator's certificate has expired, as it does a year after the install, and the webhook fails open.
source "${BASH_SOURCE%/*}/../admission.sh"
source "${BASH_SOURCE%/*}/../control-plane.sh"
culprit=ValidatingWebhookConfiguration/$SP_VALIDATOR rule=kube/webhook-certificate-invalid says=expired expect_tenant=any
manifest=$(a_profile "$BAD_ROUTE")
serve() {
  control patch secret linkerd-sp-validator-k8s-tls --patch-file "$1" >/dev/null
  control rollout restart deploy/linkerd-destination >/dev/null
  settle destination 1
}
fault() {
  certificate linkerd-sp-validator.linkerd.svc -1
  control get secret linkerd-sp-validator-k8s-tls -o json | jq '{data}' >"$kept/sound.json"
  jq -n --rawfile crt "$kept/tls.crt" --rawfile key "$kept/tls.key" '{stringData: {"tls.crt": $crt, "tls.key": $key}}' >"$kept/expired.json"
  serve "$kept/expired.json"
}
symptom() { answers created; }
undo() {
  [[ ! -f $kept/sound.json ]] || serve "$kept/sound.json"
  rm -rf "$kept"
}

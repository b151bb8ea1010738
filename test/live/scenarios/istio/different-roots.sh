# istiod was given a new root. The caller has restarted since, and the destination still has a certificate from the old one.
source "${BASH_SOURCE%/*}/../istiod.sh"
axis=identity culprit='Deployment/web|Pod/web-.*' status=503 expect_tenant=any
fault() {
  local ca=$LAB_STATE/pki/front-proxy-ca
  control create secret generic cacerts "--from-file=ca-key.pem=$ca.key" --from-file={ca-cert,root-cert,cert-chain}.pem="$ca.crt" >/dev/null
  replace_istiod
  restart client
  ready
}
undo() { [[ -z $(control delete secret cacerts --ignore-not-found) ]] || replace_istiod; }

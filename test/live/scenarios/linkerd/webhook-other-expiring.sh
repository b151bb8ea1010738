# Another's webhook works, with a certificate that is in the last thirtieth of its life.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=ValidatingWebhookConfiguration/$ns rule=kube/webhook-certificate-expiring expect_admin=named expect_tenant=forbidden expect_developer=healthy
manifest=$(a_profile "$GOOD_ROUTE")
fault() {
  certificate "$GUARD" 1
  # Only `openssl ca` can date a certificate back.
  touch "$kept/index"
  openssl ca -batch -notext -selfsign -keyfile "$kept/tls.key" -in "$kept/request" -out "$kept/tls.crt" -outdir "$kept" -rand_serial -md sha256 \
    -startdate "$(date -ud '-363 days' +%y%m%d%H%M%SZ)" -enddate "$(date -ud '+2 days' +%y%m%d%H%M%SZ)" -name own -policy any -extensions names \
    -config <(printf '%s\n' '[own]' "database=$kept/index" "serial=$kept/serial" '[any]' commonName=supplied '[names]' "subjectAltName=DNS:$GUARD") 2>/dev/null
  guard Validating '""'
}
symptom() { answers created && [[ $(k logs deploy/guard) == *review* ]]; }
undo() { remove_own; }

# The trust anchor was replaced in one step and everything was restarted but the caller. It stays Ready, and its calls hang.
source "${BASH_SOURCE%/*}/../helpers.sh"
source "${BASH_SOURCE%/*}/../control-plane.sh"
axis=identity culprit=Deployment/client status=000 seen=timeout expect_tenant=error

# install_root FOLDER: make its ca.pem the only anchor and its crt.pem the issuer, and restart the control plane under them.
install_root() {
  linkerd upgrade --force --identity-trust-anchors-file "$1/ca.pem" \
    --identity-issuer-certificate-file "$1/crt.pem" --identity-issuer-key-file "$1/key.pem" 2>/dev/null | kubectl apply -f - >/dev/null
  control delete pods --all --grace-period=1 >/dev/null
  for component in identity destination proxy-injector; do settle $component 1; done
}
fault() {
  retry gives 200
  mkdir -p "$broken"/{old,new}
  for file in crt key; do control get secret linkerd-identity-issuer -o jsonpath="{.data.$file\.pem}" | base64 -d >"$broken/old/$file.pem"; done
  control get configmap linkerd-identity-trust-roots -o jsonpath='{.data.ca-bundle\.crt}' >"$broken/old/ca.pem"
  openssl ecparam -name prime256v1 -genkey -noout -out "$broken/new/key.pem"
  openssl req -x509 -key "$broken/new/key.pem" -subj /CN=identity.linkerd.cluster.local -days 365 \
    -addext keyUsage=critical,keyCertSign,cRLSign -out "$broken/new/crt.pem"
  cp "$broken"/new/{crt,ca}.pem
  install_root "$broken/new"
  k delete pod -l app=web >/dev/null
  ready
}
symptom() { hangs; }
undo() { [[ ! -d $broken ]] || { install_root "$broken/old"; rm -r "$broken"; }; }

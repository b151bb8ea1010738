# The destination mounts a certificate from a CA of its own.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=identity culprit=Deployment/web status=503 rule=istio/roots-differ
base() {
  local dir key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30)
  dir=$(mktemp -d)
  openssl req -x509 "${key[@]}" -subj /O=other -keyout "$dir/ca.key" -out "$dir/root-cert.pem" 2>/dev/null
  openssl req -x509 "${key[@]}" -subj /O=web -CA "$dir/root-cert.pem" -CAkey "$dir/ca.key" -keyout "$dir/key.pem" -out "$dir/cert-chain.pem" \
    -addext "subjectAltName=URI:spiffe://cluster.local/ns/$ns/sa/web" -addext basicConstraints=CA:FALSE 2>/dev/null
  rm "$dir/ca.key"
  k create secret generic own-certs --from-file "$dir" >/dev/null
  rm -r "$dir"
  # The agent would otherwise expect that root of istiod too.
  pair "" "sidecar.istio.io/userVolume: '{\"own\": {\"secret\": {\"secretName\": \"own-certs\"}}}',
    sidecar.istio.io/userVolumeMount: '{\"own\": {\"mountPath\": \"/etc/certs\"}}',
    proxy.istio.io/config: '{proxyMetadata: {XDS_ROOT_CA: /var/run/secrets/istio/root-cert.pem}}'"
}

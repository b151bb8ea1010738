# Helpers for scenarios on the write axis. Sourcing this file makes `pair` the base.
source "${BASH_SOURCE%/*}/helpers.sh"

axis=write
kept=$LAB_STATE/$ns.kept
SP_VALIDATOR=linkerd-sp-validator-webhook-config
ONLY_HERE="namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $ns}}"

# a_profile SPEC [VERSION] and a_rule SPEC [LABELS]: a manifest.
a_profile() { printf '%s\n' "apiVersion: linkerd.io/${2:-v1alpha2}" "kind: ServiceProfile" "metadata: {name: $WEB_FQDN, namespace: $ns}" "spec: {$1}"; }
a_rule() { printf '%s\n' "apiVersion: networking.istio.io/v1" "kind: DestinationRule" "metadata: {name: web, namespace: $ns, labels: {${2:-}}}" "spec: {host: web, $1}"; }
GOOD_ROUTE="routes: [{name: all, condition: {pathRegex: /.*}, timeout: 5s}]"
BAD_ROUTE="routes: [{name: all, condition: {pathRegex: /.*}, timeout: 5 seconds}]"

# answers TEXT: the dry run prints it.
answers() { [[ $(dry_run) == *"$1"* ]]; }

# certificate NAME DAYS: a self-signed one in $kept/tls.crt. With -1 days it has expired.
certificate() {
  mkdir -p "$kept"
  openssl req -new -newkey rsa:2048 -nodes -keyout "$kept/tls.key" -subj "/CN=${1%%.*}" -out "$kept/request" 2>/dev/null
  openssl x509 -req -in "$kept/request" -signkey "$kept/tls.key" -days "$2" -extfile <(echo "subjectAltName=DNS:$1") -out "$kept/tls.crt" 2>/dev/null
}

# guard KIND VERDICT [CA_BUNDLE]: another's webhook for this namespace's mesh objects, served with that certificate.
# VERDICT is JavaScript that has `object`, and gives the reason for a denial or nothing.
guard() {
  cat >"$kept/guard.js" <<JS
const { readFileSync: read } = require("fs");
require("https").createServer({ cert: read("/guard/tls.crt"), key: read("/guard/tls.key") }, async (request, response) => {
  const review = await require("stream/consumers").json(request);
  const { uid, object, userInfo } = review.request;
  console.log("review by", userInfo.username);
  const message = $2;
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify({ ...review, request: undefined, response: { uid, allowed: !message, status: { message } } }));
}).listen(8443);
JS
  k create secret generic guard --from-file="$kept" >/dev/null
  service guard "app: guard" "port: 443, targetPort: 8443"
  apply <<YAML
apiVersion: apps/v1
kind: Deployment
metadata: {name: guard}
spec:
  selector: {matchLabels: {app: guard}}
  template:
    metadata: {labels: {app: guard, sidecar.istio.io/inject: "false"}, annotations: {linkerd.io/inject: disabled}}
    spec:
      terminationGracePeriodSeconds: 1
      volumes: [{name: guard, secret: {secretName: guard}}]
      containers:
        - name: app
          image: lab.local/app:1
          command: [node, /guard/guard.js]
          volumeMounts: [{name: guard, mountPath: /guard}]
          readinessProbe: {tcpSocket: {port: 8443}, periodSeconds: 1}
YAML
  ready
  apply <<YAML
apiVersion: admissionregistration.k8s.io/v1
kind: $1WebhookConfiguration
metadata: {name: $ns}
webhooks:
  - {name: guard.example.com, admissionReviewVersions: [v1], sideEffects: None, $ONLY_HERE,
     clientConfig: {service: {namespace: $ns, name: guard}, caBundle: "${3-$(base64 -w0 "$kept/tls.crt")}"},
     rules: [{apiGroups: [linkerd.io, networking.istio.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: ["*"]}]}
YAML
}
GUARD=guard.$ns.svc

# twin CONFIGURATION EDIT: a copy of a mesh's configuration, for this namespace alone and edited by jq.
twin() {
  kubectl get validatingwebhookconfiguration "$1" -o json | jq --arg ns "$ns" '.metadata = {name: $ns} |
    .webhooks[] |= (.namespaceSelector = {matchLabels: {"kubernetes.io/metadata.name": $ns}} | '"$2)" | apply
}

remove_own() {
  kubectl delete --ignore-not-found validatingwebhookconfiguration,mutatingwebhookconfiguration,validatingadmissionpolicy,validatingadmissionpolicybinding "$ns" >/dev/null
  rm -rf "$kept"
}

# block NAMESPACE SELECTOR PORT: the API server can no longer reach that port of the pod, and a port-forward still can.
block() {
  mkdir -p "$kept"
  echo "-d $(kubectl -n "$1" get pod -l "$2" -o jsonpath='{.items[0].status.podIP}') -p tcp --dport $3 -j REJECT --reject-with tcp-reset" >"$kept/rule"
  cmd_exec iptables -I OUTPUT $(<"$kept/rule")
}
unblock() {
  [[ ! -f $kept/rule ]] || cmd_exec iptables -D OUTPUT $(<"$kept/rule") || true
  rm -rf "$kept"
}

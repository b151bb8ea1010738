# Valid objects, some new and some updates. The Service and the Deployment lose list items that the last apply had,
# and the Pod needs a ServiceAccount that is not there yet.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=
manifest="$(a_profile "$GOOD_ROUTE")
---
apiVersion: policy.linkerd.io/v1alpha1
kind: AuthorizationPolicy
metadata: {name: web, namespace: $ns}
spec: {targetRef: {kind: Namespace, name: $ns}, requiredAuthenticationRefs: []}
---
apiVersion: v1
kind: Service
metadata: {name: spare, namespace: $ns}
spec: {selector: {app: web}, ports: [{name: http, port: 81, targetPort: http}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: spare, namespace: $ns}
spec:
  replicas: 0
  strategy: {type: Recreate}
  selector: {matchLabels: {app: spare}}
  template:
    metadata: {labels: {app: spare}}
    spec: {containers: [{name: app, image: lab.local/app:1, ports: [{name: http, containerPort: 8081}], env: [{name: TOKEN, value: s3cr3t}]}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: once, namespace: $ns}
---
apiVersion: v1
kind: Pod
metadata: {name: once, namespace: $ns}
spec: {serviceAccountName: once, containers: [{name: app, image: lab.local/app:1}]}
---
apiVersion: v1
kind: Secret
metadata: {name: web, namespace: $ns}
stringData: {token: s3cr3t}"
fault() {
  profile "$WEB_FQDN" "routes: [$SLOW_ROUTE]"
  service spare "app: web"
  apply <<<"{apiVersion: apps/v1, kind: Deployment, metadata: {name: spare}, spec: {replicas: 0, selector: {matchLabels: {app: spare}},
    template: {metadata: {labels: {app: spare}}, spec: {containers: [{name: app, image: lab.local/app:1, ports: [{name: http, containerPort: 8080}]}]}}}}"
}
symptom() { answers "deployment.apps/spare configured" && answers "service/spare configured"; }

# Linkerd has no URLRewrite. The route's status says Accepted, yet no proxy is given it, so the application sees the old path.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=behavior culprit=HTTPRoute/rewrite url=http://web/status/404 status=404
fault() {
  route rewrite "$WEB_PARENT" "{filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplaceFullPath, replaceFullPath: /books}}}]}"
  retry accepted httproute.gateway.networking.k8s.io/rewrite
}
symptom() { always 404 && url=http://web/books gives 200; }

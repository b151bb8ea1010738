# One of two replicas has lost the API server, and has not heard that a route was changed. No endpoint has moved.
source "${BASH_SOURCE%/*}/../istiod.sh"
axis=behavior culprit=$ISTIOD rule=istio/replica-stale
base() { scale_istiod 2; pair; }
fault() {
  istio VirtualService web "hosts: [web], http: [{$TO_WEB, timeout: 20s}]"
  retry holds '"timeout": "20s"'
  cut_off "$(replicas istiod | cut -d ' ' -f 1)"
  istio VirtualService web "hosts: [web], http: [{$TO_WEB, timeout: 30s}]"
  pushed
}
undo() {
  if [[ -f $broken/stale ]]; then
    cmd_exec iptables -D OUTPUT -d "$(cut -d ' ' -f 2 "$broken/stale")" -p tcp --sport 6443 -j DROP || true
    control delete pod "$(cut -d ' ' -f 1 "$broken/stale")" --grace-period=1 --ignore-not-found >/dev/null
    rm -rf "$broken"
  fi
  scale_istiod 1
}

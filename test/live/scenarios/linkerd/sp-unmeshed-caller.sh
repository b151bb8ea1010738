# Timeouts run in the caller's proxy, and this caller has none.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=behavior culprit=Deployment/legacy from=deploy/legacy url=http://web/delay/600
base() { pair; unmeshed legacy; }
fault() { profile "$WEB_FQDN" "routes: [$SLOW_ROUTE]"; sleep 2; }
symptom() { from=deploy/client gives 504 && gives 200; }

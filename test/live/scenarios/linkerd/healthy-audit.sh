# No authorization names the caller, but the Server only audits.
source "${BASH_SOURCE%/*}/../helpers.sh"
fault() { server web web "accessPolicy: audit"; }
symptom() { gives 200 && proxy_logged deploy/web "Request allowed"; }

# The destination demands a token, and the call has a valid one.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
headers=("Authorization: Bearer $(jwt "$JWT_KEY")")
fault() { require_jwt; }
symptom() { (headers=() && gives 403) && steady; }

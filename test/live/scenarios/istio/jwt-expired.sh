# The call's token has expired.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=RequestAuthentication/login headers=("Authorization: Bearer $(jwt "$JWT_KEY" 1600000000)") status=401
fault() { require_jwt; }

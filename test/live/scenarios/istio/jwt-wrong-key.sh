# The call's token is signed with another key.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=RequestAuthentication/login headers=("Authorization: Bearer $(jwt another-key)") status=401
fault() { require_jwt; }

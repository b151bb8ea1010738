# The call's token is signed with another key. Only the status shows it.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=RequestAuthentication/login headers=("Authorization: Bearer $(jwt another-key)") status=401 expect_operator=any
fault() { require_jwt; }

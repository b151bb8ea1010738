# istiod cannot fetch the issuer's keys, so every token is refused.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=RequestAuthentication/login field=jwksUri headers=("Authorization: Bearer $(jwt "$JWT_KEY")") status=401
fault() { istio RequestAuthentication login "$ON_WEB, jwtRules: [{issuer: 'https://login.example.com', jwksUri: 'http://127.0.0.1:1/keys'}]"; }

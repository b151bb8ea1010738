# A strict destination makes an exception for the port that a plain caller uses.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
base() { plain_caller; }
fault() { istio PeerAuthentication web "$ON_WEB, mtls: {mode: STRICT}, portLevelMtls: {'8080': {mode: PERMISSIVE}}"; pushed; }

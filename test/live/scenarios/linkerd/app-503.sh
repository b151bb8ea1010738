# The application itself answers 503, as a proxy in failfast would.
source "${BASH_SOURCE%/*}/../helpers.sh"
url=http://web/status/503 status=503

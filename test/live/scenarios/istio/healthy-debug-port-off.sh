# istiod has no debug paths, as its documentation advises for production.
source "${BASH_SOURCE%/*}/../istiod.sh"
base() {
  debug_port ENABLE_DEBUG_ON_HTTP=false
  pair
}
undo() { debug_port ENABLE_DEBUG_ON_HTTP-; }
debug_port() { control set env deploy/istiod "$1" >/dev/null; settle_istiod 1; }

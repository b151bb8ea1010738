# An ExternalName alias of a Service in the cluster. Get refuses the alias, but the proxy only ever sees the target's address.
source "${BASH_SOURCE%/*}/../helpers.sh"
url=http://alias/
fault() { apply <<<"{apiVersion: v1, kind: Service, metadata: {name: alias}, spec: {type: ExternalName, externalName: $WEB_FQDN}}"; }

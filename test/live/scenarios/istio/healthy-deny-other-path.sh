# A DENY policy covers a path that only starts like this one.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
url=http://web/administrators
fault() { istio AuthorizationPolicy no-admin "$ON_WEB, action: DENY, rules: [{to: [{operation: {ports: ['8080'], paths: [/admin, '/admin/*']}}]}]"; }
symptom() { url=http://web/admin gives 403 && steady; }

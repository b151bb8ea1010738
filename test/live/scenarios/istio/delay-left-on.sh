# A delay from an old test holds every call for longer than the caller waits.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=VirtualService/web field=fault seen=timeout status=000 expect_operator=named
fault() { istio VirtualService web "hosts: [web], http: [{fault: {delay: {fixedDelay: 30s, percentage: {value: 100}}}, $TO_WEB}]"; }
symptom() { hangs; }

# The route's timeout works as written, and cuts the call. With no traffic to watch, only the status shows that it is too short.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=behavior culprit=HTTPRoute/deadline url=http://web/delay/600 status=504 expect_operator=any
fault() { route deadline "$WEB_PARENT" "{timeouts: {request: 100ms}}"; }
symptom() { url=http://web/ gives 200 && gives 504; }

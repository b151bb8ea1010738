import {
  afterwards,
  all,
  annotated,
  atFirst,
  balancer,
  call,
  cutOff,
  deploy,
  fault,
  log,
  metric,
  PROFILED,
  policyErrors,
  profile,
  profileRoute,
  responses,
  saw,
  service,
  TO_WEB,
} from "../../support/world.js";
import { error, healthy, type RuleCases, under, unknown, warning } from "../../support/world-cases.js";

const BREAKER = "balancer.linkerd.io/failure-accrual";
const breaker = annotated({ [BREAKER]: "consecutive" });
const timedProfile = profile({ routes: [profileRoute("/books", { timeout: "1s" })] }, { age: 60 });
const policyRequests = (first: number, then: number) =>
  metric("client-0", "outbound_http_route_backend_requests_total", TO_WEB, first, then);
const direct = metric("client-0", "request_total", { direction: "outbound", target_addr: "10.0.2.1:8080" }, 9);
const detected = (result: string, count = 2) =>
  metric("client-0", "outbound_tcp_detect_http_results_total", { ...TO_WEB, result }, count);
const tcpCall = call("tcp://web:80");
const wrongTarget = service("web", { port: { targetPort: 9090 } });
const refused = (secondsAgo: number) =>
  log(
    "web-0",
    secondsAgo,
    "INFO inbound:server: HTTP/2.0 request failed error=client error (Connect): Connection refused",
  );
const DIALLED = { direction: "outbound", peer: "src", target_addr: "10.96.0.2:80" };
const broken = all(
  metric("client-0", "tcp_open_total", DIALLED, 2),
  metric("client-0", "outbound_tcp_errors_total", { target_addr: DIALLED.target_addr, error: "i/o" }, 2),
);
const unmeshed502 = all(
  deploy("web", { meshed: false }),
  metric("client-0", "response_total", { direction: "outbound", target_addr: "10.0.2.1:8080", status_code: 502 }, 3),
);
const answering = metric("client-0", "response_total", { direction: "outbound", target_addr: "10.0.2.1:8080" }, 3, 7);
const secondSampleLost = afterwards(fault(/metrics shop\/client-1/, "timeout"));
const CRASHING = { ready: false, proxyReason: "CrashLoopBackOff" };

export const PROXIES: RuleCases = {
  "calls-shed": [
    error("failfast grows", "Deployment/client", policyErrors("FAIL_FAST", 1, 4)),
    under(
      "scaled-to-zero",
      error("there is no pod", "Deployment/client", deploy("web", { pods: [] }), policyErrors("FAIL_FAST", 1, 4)),
    ),
    healthy("it is old", policyErrors("FAIL_FAST", 4)),
    unknown(
      "one pod's second sample is lost",
      "proxy-metrics shop/client-1",
      deploy("client", { pods: [{}, {}] }),
      policyErrors("FAIL_FAST", 4),
      metric("client-1", "outbound_http_route_request_statuses_total", { ...TO_WEB, error: "FAIL_FAST" }, 4),
      secondSampleLost,
    ),
    healthy("the proxy restarted", policyErrors("FAIL_FAST", 4, 0)),
  ],
  "circuit-open": [
    under(
      "port-not-listening",
      error(
        "a closed port has tripped it",
        `Service/web metadata.annotations["${BREAKER}"]`,
        breaker,
        balancer("pending", 1),
        responses(502, 3),
        refused(5),
      ),
    ),
    error(
      "every endpoint stays pending",
      `Service/web metadata.annotations["${BREAKER}"]`,
      breaker,
      balancer("pending", 1),
    ),
    healthy("one is still ready", breaker, balancer("pending", 1), balancer("ready", 1)),
    healthy("it closes again", breaker, balancer("pending", 1, 0)),
  ],
  "endpoints-unreachable": [
    error("all stay pending", "Deployment/client", balancer("pending", 1)),
    warning("some do", "Deployment/client", balancer("pending", 1), balancer("ready", 1)),
    healthy("they connect", balancer("pending", 1, 0)),
    healthy("it answers between reconnections", balancer("pending", 1), answering),
    warning("only one of two answers", "Deployment/client", balancer("pending", 2), answering),
    under(
      "port-not-listening",
      error(
        "the server's proxy hangs up after each 502",
        "Deployment/client",
        balancer("pending", 1),
        responses(502, 3),
        refused(5),
      ),
    ),
    healthy("a rollout changes them", balancer("pending", 1), atFirst(deploy("web", { pods: [{}, {}] }))),
  ],
  "proxy-cut-off": [
    error("it is the caller", "Deployment/client", cutOff("client-0")),
    warning("it is the server", "Deployment/web", cutOff("web-0")),
    unknown(
      "one pod's second sample is lost",
      "proxy-metrics shop/client-1",
      deploy("client", { pods: [{}, {}] }),
      atFirst(cutOff("client-0"), cutOff("client-1")),
      secondSampleLost,
    ),
    healthy("it reconnects", atFirst(cutOff("client-0"))),
  ],
  "proxy-down": [
    error("the only server's crashes", "Deployment/web", deploy("web", CRASHING)),
    warning("one of two crashes", "Deployment/web", deploy("web", { pods: [{}, CRASHING] })),
    unknown(
      "a proxy cannot be read",
      "proxy-metrics shop/web-1",
      deploy("web", { pods: [{}, {}] }),
      fault(/metrics shop\/web-1/, "timeout"),
    ),
    healthy("one is starting", deploy("web", { pods: [{}, { ready: false, proxyReason: "PodInitializing" }] })),
  ],
  "proxy-mode-stale": [
    error(
      "policy requests grow under a profile",
      "Deployment/client",
      timedProfile,
      balancer("ready", 1),
      policyRequests(5, 9),
    ),
    error(
      "profile requests grow with no profile",
      "Deployment/client",
      annotated({ "timeout.linkerd.io/request": "1s" }),
      balancer("ready", 1),
      metric("client-0", "route_request_total", PROFILED, 5, 9),
    ),
    healthy("the proxy is idle", timedProfile, balancer("ready", 0), policyRequests(5, 5)),
    healthy(
      "only the right family grows",
      timedProfile,
      balancer("ready", 1),
      policyRequests(5, 5),
      metric("client-0", "route_request_total", PROFILED, 5, 9),
    ),
  ],
  "service-bypassed": [
    error("the caller only ever dials pods", "Deployment/client", timedProfile, direct),
    healthy("it also dials the Service", timedProfile, direct, metric("client-0", "route_request_total", PROFILED, 1)),
    healthy("nothing is configured", direct),
  ],
  "detection-timeout": [
    error(
      "every detection timed out",
      'Service/web metadata.annotations["config.linkerd.io/opaque-ports"]',
      tcpCall,
      detected("read_timeout"),
    ),
    healthy("most clients speak first", tcpCall, detected("read_timeout"), detected("not_http", 9)),
    healthy("the port has carried HTTP", tcpCall, detected("read_timeout", 9), detected("http/1")),
    healthy(
      "the port has since been marked",
      tcpCall,
      detected("read_timeout"),
      annotated({ "config.linkerd.io/opaque-ports": "80" }),
    ),
  ],
  "port-not-listening": [
    error(
      "the targetPort is wrong",
      "Service/web spec.ports[0].targetPort",
      wrongTarget,
      responses(502, 3, 3, { target_port: 9090 }),
      refused(5),
    ),
    error("the declared port refuses", "Deployment/web", responses(502, 3), refused(5)),
    healthy("it refused only while starting", responses(502, 3), responses(200, 90), refused(600)),
    healthy("the application gave the 502", responses(502, 3), saw(502)),
    healthy(
      "the refusal was on another port",
      responses(502, 3),
      responses(200, 9),
      responses(502, 1, 1, { target_port: 9090 }),
      refused(5),
      saw(502),
    ),
    healthy(
      "a refusal does not explain a 504",
      responses(504, 3),
      responses(502, 1),
      responses(200, 9),
      refused(5),
      saw(504),
    ),
  ],
  "port-unanswered": [
    error(
      "connections to an undeclared port break",
      "Service/web spec.ports[0].targetPort",
      wrongTarget,
      tcpCall,
      broken,
    ),
    unknown("an undeclared port was never used", "port 9090", wrongTarget),
    unknown("connections to a declared port break", "port 8080", tcpCall, broken),
    healthy("an undeclared port has answered", wrongTarget, responses(200, 1, 1, { target_port: 9090 })),
  ],
  "unmeshed-endpoint-fails": [
    error(
      "it refuses connections",
      "Deployment/web",
      unmeshed502,
      log("client-0", 5, "INFO outbound: HTTP/1.1 request failed error=endpoint 10.0.2.1:8080: Connection refused"),
    ),
    healthy("its application gave the 502", unmeshed502, saw(502)),
  ],
};

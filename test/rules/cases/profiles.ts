import {
  all,
  annotated,
  asking,
  backend,
  call,
  deploy,
  fqdn,
  grpcCall,
  metric,
  operator,
  PROFILED,
  prefix,
  profile,
  profileRoute,
  route,
  saw,
  service,
  split,
  survey,
  workload,
} from "../../support/world.js";
import { error, healthy, type RuleCases, under, warning } from "../../support/world-cases.js";

const at = (field = "") => `ServiceProfile/${fqdn("web")} ${field}`.trim();
const routes = (...list) => profile({ routes: list });
const TIMED = { routes: [profileRoute("/books", { timeout: "1s" })] };
const retried = (more = {}) => profileRoute("/books", { isRetryable: true, ...more });
const budget = (more, first = retried()) =>
  profile({ routes: [first], retryBudget: { retryRatio: 0.2, minRetriesPerSecond: 10, ttl: "10s", ...more } });
const classed = (status, isFailure = true) =>
  routes(retried({ responseClasses: [{ condition: { status }, isFailure }] }));
const skips = (first: number, then: number) =>
  metric("client-0", "route_retryable_total", { ...PROFILED, rt_route: "/books", skipped: "no_budget" }, first, then);
const fromStore = all(
  deploy("buyer", { namespace: "store" }),
  asking({ namespace: "store", from: { kind: "Deployment", namespace: "store", name: "buyer" } }),
  call("http://web.shop/books"),
);
const sized = (bytes: number) =>
  call("http://web/books", { method: "POST", headers: { "content-length": `${bytes}` } });
const calledWeb = metric("client-0", "route_request_total", PROFILED, 1);

export const PROFILES: RuleCases = {
  "profile-misnamed": [
    error("it has the short name", "ServiceProfile/web metadata.name", profile(TIMED, { name: "web" })),
    error(
      "its namespace part is wrong",
      `ServiceProfile/${fqdn("web", "store")} metadata.name`,
      profile(TIMED, { name: fqdn("web", "store") }),
    ),
    warning("no call is named", "ServiceProfile/web metadata.name", profile(TIMED, { name: "web" }), survey()),
    healthy(
      "it is for a namesake elsewhere",
      service("web", { namespace: "store" }),
      profile(TIMED, { name: fqdn("web", "store") }),
    ),
    healthy("it is for a sibling that is gone", profile(TIMED, { name: fqdn("web-old") })),
  ],
  "profile-misplaced": [
    error("its namespace has no caller", at("metadata.namespace"), operator, profile(TIMED, { namespace: "default" })),
    healthy(
      "it is for that namespace's callers",
      operator,
      deploy("buyer", { namespace: "store" }),
      profile(TIMED, { namespace: "store" }),
    ),
  ],
  "profile-overridden": [
    error("the caller's profile is empty", at(), fromStore, profile(TIMED), profile({}, { namespace: "store" })),
    healthy(
      "the caller's has its own timeout",
      fromStore,
      profile(TIMED),
      profile({ routes: [profileRoute("/books", { timeout: "5s" })] }, { namespace: "store" }),
    ),
  ],
  "profile-hides-routes": [
    error("a route has a timeout", at(), routes(profileRoute("/other")), route("r", [{ timeouts: { request: "1s" } }])),
    error("the Service has retries", at(), profile(TIMED), annotated({ "retry.linkerd.io/http": "5xx" })),
    warning("no call is named", at(), profile(TIMED), annotated({ "retry.linkerd.io/http": "5xx" }), survey()),
    healthy("the profile is empty", profile({}), annotated({ "retry.linkerd.io/http": "5xx" })),
    healthy(
      "the route is for another path",
      profile(TIMED),
      route("r", [prefix("/x", { timeouts: { request: "1s" } })]),
    ),
  ],
  "profile-regex-invalid": [
    error(
      "it has a look-ahead",
      at("spec.routes[0].condition"),
      routes(profileRoute("/books(?!x)", { timeout: "1s" })),
    ),
    error(
      "it has a path template",
      at("spec.routes[0].condition"),
      routes(profileRoute("/books/{id}", { timeout: "1s" })),
      call("http://web/books/7"),
    ),
    error(
      "a class starts a range",
      at("spec.routes[0].condition"),
      routes(profileRoute("/books/[\\w-.]+", { timeout: "1s" })),
      call("http://web/books/7"),
    ),
    error(
      "its method then takes every path",
      at("spec.routes[0].condition"),
      routes(profileRoute("/x/{id}", { method: "GET", timeout: "1s" })),
    ),
    healthy("the dropped route is for another path", routes(profileRoute("/x/{id}", { timeout: "1s" }))),
    healthy("the braces are a count", routes(profileRoute("/bo{2}ks", { timeout: "1s" }))),
  ],
  "profile-regex-misfires": [
    error(
      "an alternation is not grouped",
      at("spec.routes[0].condition"),
      routes(profileRoute("/book|/x", { timeout: "1s" })),
    ),
    error(
      "it expects the query",
      at("spec.routes[0].condition"),
      routes(profileRoute("/books\\?id=.*", { timeout: "1s" })),
      call("http://web/books?id=7"),
    ),
    healthy("the call is one of the alternatives", routes(profileRoute("/books|/x", { timeout: "1s" }))),
  ],
  "profile-route-shadowed": [
    error("a catch-all comes first", at("spec.routes[1]"), routes(profileRoute("/.*"), retried())),
    warning("no call is named", at("spec.routes[1]"), routes(profileRoute("/.*"), retried()), survey()),
    healthy("the narrow route comes first", routes(retried(), profileRoute("/.*", { timeout: "1s" }))),
    healthy("one method is excepted", routes(profileRoute("/books", { method: "GET" }), retried())),
  ],
  "profile-untranslatable": [
    error("a condition is empty", at("spec.routes[0].condition"), routes({ name: "r", condition: {} })),
    error("a range is backwards", at("spec.routes[0].responseClasses[0].condition"), classed({ min: 599, max: 500 })),
    error("the ttl has no unit", at("spec.retryBudget.ttl"), budget({ ttl: "10" }), survey()),
    healthy("the caller has no proxy", routes({ name: "r", condition: {} }), deploy("client", { meshed: false })),
  ],
  "profile-value-invalid": [
    error("the timeout is negative", at("spec.routes[0].timeout"), routes(profileRoute("/books", { timeout: "-1s" }))),
    error("the method is misspelt", at("spec.routes[0].condition"), routes(retried({ method: "GTE" }))),
    healthy("the method is in lower case", routes(retried({ method: "get" }))),
    healthy("the misspelt route is for another path", routes(profileRoute("/x", { method: "GTE", timeout: "1s" }))),
  ],
  "override-dropped": [
    error(
      "a leg is a URL",
      at("spec.dstOverrides[0].authority"),
      profile({ dstOverrides: [{ authority: `http://${fqdn("web")}`, weight: 1 }] }),
    ),
    error(
      "a leg has no weight field",
      at("spec.dstOverrides[0].weight"),
      profile({ dstOverrides: [{ authority: fqdn("web") }] }),
    ),
    healthy("a leg's weight is 0", backend("v2"), split({ web: 1, v2: 0 })),
  ],
  "response-class-dropped": [
    error("429 has only a min", at("spec.routes[0].responseClasses[0].condition"), classed({ min: 429 })),
    healthy("it has both bounds", classed({ min: 429, max: 429 })),
    healthy("the default says the same", classed({ min: 500 })),
  ],
  "retry-budget-invalid": [
    error("the ttl is over 60s", at("spec.retryBudget.ttl"), budget({ ttl: "61s" })),
    error("the ttl is under 1s", at("spec.retryBudget.ttl"), budget({ ttl: "999ms" })),
    error("the ratio is over 1000", at("spec.retryBudget.retryRatio"), budget({ retryRatio: 1001 })),
    error("it is all zeroes", at("spec.retryBudget"), budget({ retryRatio: 0, minRetriesPerSecond: 0 })),
    healthy("both are at their limits", budget({ ttl: "1m", retryRatio: 1000 })),
    healthy("the route is not retryable", budget({ ttl: "61s" }, profileRoute("/books"))),
  ],
  "retry-budget-spent": [
    error("skips grow", at("spec.retryBudget"), routes(retried()), skips(5, 9)),
    warning(
      "the caller is the target",
      at("spec.retryBudget"),
      routes(retried()),
      skips(5, 9),
      calledWeb,
      workload("client"),
    ),
    under(
      "retry-budget-invalid",
      error(
        "the budget is empty",
        at("spec.retryBudget"),
        budget({ retryRatio: 0, minRetriesPerSecond: 0 }),
        skips(5, 9),
      ),
    ),
    healthy("the skips are old", routes(retried()), skips(5, 5)),
  ],
  "retry-excluded": [
    error(
      "a class calls the 5xx a success",
      at("spec.routes[0].responseClasses[0].isFailure"),
      classed({ min: 500, max: 599 }, false),
      saw(500),
    ),
    error("the body is over 64 KiB", at("spec.routes[0].isRetryable"), routes(retried()), sized(65_537)),
    error(
      "a limit has no condition",
      'Service/web metadata.annotations["retry.linkerd.io/limit"]',
      annotated({ "retry.linkerd.io/limit": "3" }),
    ),
    error(
      "gRPC retries have no GRPCRoute",
      'Service/web metadata.annotations["retry.linkerd.io/grpc"]',
      annotated({ "retry.linkerd.io/grpc": "internal" }),
      grpcCall,
    ),
    healthy("the body is 64 KiB", routes(retried()), sized(65_536)),
    healthy(
      "gRPC retries have one",
      annotated({ "retry.linkerd.io/grpc": "internal" }),
      route("g", [{}], { kind: "GRPCRoute" }),
      grpcCall,
    ),
  ],
};

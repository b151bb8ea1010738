import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { RequestRedirectSchema } from "../../schema/generated/http_route_pb.js";
import { redact } from "../../src/evidence/envoy/redact.js";
import { keepRoute } from "../../src/evidence/gateway-api.js";
import { VIRTUAL_SERVICES } from "../../src/evidence/istio/resources.js";
import { redactFrame } from "../../src/evidence/linkerd/frame-redaction.js";
import { Redactor } from "../../src/evidence/redactor.js";

const PATH = "/login?next=books&token=s3cr3t";
const redactor = new Redactor();
const object = (spec) => ({ metadata: { name: "web", namespace: "shop" }, spec });
const rule = (http) => VIRTUAL_SERVICES.keep(object({ http: [http] }), redactor);
const filter = (written) => keepRoute(object({ rules: [{ filters: [written] }] }), redactor);
const route = (action) => redact("envoy.config.route.v3.Route", action, redactor);
const frame = create(RequestRedirectSchema, { path: { replace: { case: "full", value: PATH } } });
redactFrame(frame, redactor);

test.each([
  ["a VirtualService's redirect", rule({ redirect: { uri: PATH } })],
  ["its rewrite", rule({ rewrite: { uri: PATH } })],
  ["its rewrite by regex", rule({ rewrite: { uriRegexRewrite: { match: ".*", rewrite: PATH } } })],
  ["an HTTPRoute's redirect", filter({ requestRedirect: { path: { replaceFullPath: PATH } } })],
  ["its rewrite", filter({ urlRewrite: { path: { replacePrefixMatch: PATH } } })],
  ["Envoy's redirect", route({ redirect: { path_redirect: PATH } })],
  ["its rewrite", route({ route: { prefix_rewrite: PATH } })],
  ["its rewrite by regex", route({ route: { regex_rewrite: { substitution: PATH } } })],
  ["Linkerd's redirect", frame],
])("%# %s loses a token, and all keep the same digest", (_, kept) => {
  expect(JSON.stringify(kept)).toContain(`"/login?next=books&token=${redactor.digest("s3cr3t")}"`);
});

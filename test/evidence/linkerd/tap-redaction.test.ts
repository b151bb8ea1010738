import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { EventSchema } from "../../../schema/generated/tap_pb.js";
import { redactTapFrame } from "../../../src/evidence/linkerd/tap-redaction.js";
import { Redactor } from "../../../src/evidence/redactor.js";

function kept(name: string, text: string): unknown {
  const headers = { fields: [{ name, value: { case: "text", value: text } as const }] };
  const frame = toBinary(
    EventSchema,
    create(EventSchema, { step: { kind: { case: "response", value: { headers } } } }),
  );
  const step = fromBinary(EventSchema, Buffer.from(redactTapFrame(frame, new Redactor()), "base64")).step?.kind;
  return step?.case === "response" && String(step.value.headers?.fields[0]?.value.value).replace(/redacted-\w+/g, "*");
}

test.each([
  ["set-cookie", "id=1", "*"],
  ["x-upstream", "Bearer abc", "*"],
  ["x-user", "eyJhbGci.eyJzdWIi.c2ln", "*"],
  ["trace-bin", "AAAA", "*"],
  [
    "location",
    "https://abc@host/in?page=2&access%5Ftoken=abc#id_token=abc",
    "https://*@host/in?page=2&access%5Ftoken=*#id_token=*",
  ],
  [":path", "/cart;jsessionid=abc?user[password]=abc", "/cart;jsessionid=*"],
  ["baggage", "token=abc", "token=*"],
  ["content-type", "text/html; charset=utf-8", "text/html; charset=utf-8"],
  ["from", "me@example.com", "me@example.com"],
  ["grpc-message", "no rows where id=7", "no rows where id=7"],
])("%s: %s", (name, value, expected) => {
  expect(kept(name, value)).toBe(expected);
});

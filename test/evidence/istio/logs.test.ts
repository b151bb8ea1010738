import { describe, expect, test } from "vitest";
import { istiodLog, proxyLog } from "../../../src/evidence/istio/logs.js";
import { Redactor } from "../../../src/evidence/redactor.js";

const pod = { metadata: { namespace: "shop", name: "web-1" } };
const time = (second: number) => `2026-01-01T00:00:0${second}.000000Z`;
const ms = (second: number) => Date.parse(time(second));
const ROUTES = "type.googleapis.com/envoy.config.route.v3.RouteConfiguration";
const rejected = (second, text) =>
  `${time(second)}\twarning\tenvoy config source/a.cc:1\tgRPC config for ${ROUTES} rejected: ${text}\tthread=9`;
const read = (...lines) => proxyLog(pod).keep(lines.join("\n").replace(/^/gm, `${time(1)} `), new Redactor());

describe("a proxy's log", () => {
  test("gives a text that spans lines whole, without the access log after it or the values in it", () => {
    const { rejections } = read(rejected(2, 'name: "80"\nvalue: "s3cr3t"\n: too long'), '[x] "GET /s3cr3t" 200');
    expect(rejections.rds.text).toBe('name: "80"\nvalue: "[redacted]"\n: too long');
  });

  test("dates a rejection from when its words were first logged", () => {
    const { rejections } = read(rejected(2, "one"), rejected(3, "two"), rejected(4, "two"));
    expect(rejections).toEqual({ rds: { text: "two", firstAt: ms(3), lastAt: ms(4) } });
  });

  test("is read as JSON too", () => {
    const entry = { time: time(2), scope: "envoy config", msg: `delta config for ${ROUTES} rejected: one` };
    expect(read(JSON.stringify(entry)).rejections.rds.text).toBe("one");
  });

  test("takes no rejection from a request that quotes one", () => {
    expect(read(`[x] "GET /" 200 "${rejected(2, "one")}"`).rejections).toEqual({});
  });

  test("says how far back it reaches", () => {
    expect(read(rejected(2, "one")).from).toBe(ms(1));
    expect(read(`${time(1)}\tinfo\tEnvoy command: [-c envoy.json]`).from).toBe(0);
  });
});

test("istiod's log gives each proxy's last rejection", () => {
  const lines = [
    `${time(2)}\twarn\tdelta\tADS:CDS: ACK ERROR web-1.shop-12 Internal:one\ntwo`,
    `${time(3)}\tinfo\tdelta\tCDS: PUSH for node:web-1.shop`,
  ];
  expect(istiodLog(pod).keep(lines.join("\n"), new Redactor())).toEqual({
    "web-1.shop": { cds: { text: "one\ntwo", firstAt: ms(2), lastAt: ms(2) } },
  });
});

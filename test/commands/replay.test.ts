import { readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { MOST_RECORDING_BYTES, parseRecording, serializeRecording } from "../../src/evidence/recording.js";
import { recordingPath } from "../support/local-cluster.js";
import { expectFailure, reportOf, run, scratchFile, scratchFolder } from "../support/local-cluster-run.js";

const whole = serializeRecording(parseRecording(readFileSync(recordingPath("authn-typo.operator"), "utf8"), "whole"));
const edited = (changes: object) => JSON.stringify({ ...JSON.parse(whole), ...changes });

describe("replay refuses a file that", () => {
  test.each([
    ["is empty", "", /it is empty/, /--save/],
    ["is cut short", whole.slice(0, -100), /not complete JSON/, /--save/],
    ["has an edited answer", whole.replace('"H4sI', '"H4sJ'), /the observation ".*" is damaged/, /unedited/],
    ["has an edited question", whole.replace('"port": 80', '"port": "80"'), /its question is damaged/, /unedited/],
    ["has an edited time", edited({ capturedAt: "yesterday" }), /capturedAt is not a UTC time/, /unedited/],
    ["is a report", '{"schemaVersion":1,"verdict":"healthy"}', /not a usable recording/, /report from -o json is not/],
    ["has a newer format", edited({ version: 2 }), /format 2, and this meshdx reads up to 1/, /Upgrade meshdx/],
    ["is from another command", edited({ command: "x\x1b[2J" }), /no command "x\\u001b\[2J"/, /--save/],
    ["is compressed", gzipSync(whole), /is not UTF-8 text/, /unpack it/],
  ])("%s", async (_, content, cause, nextStep) => {
    expectFailure(await run(["replay", scratchFile("incident.json", content)]), 2, cause, nextStep);
  });

  test("has lost answers, which would otherwise read as not checked", async () => {
    const kept = Object.entries(JSON.parse(whole).observations).filter(([key]) => !/auth|Inbound/.test(key));
    const path = scratchFile("incident.json", edited({ observations: Object.fromEntries(kept) }));
    expectFailure(await run(["replay", path]), 2, /observations were removed/, /unedited/);
  });

  test("is too large", async () => {
    const path = scratchFile("incident.json", whole);
    truncateSync(path, MOST_RECORDING_BYTES + 1);
    expectFailure(await run(["replay", path]), 2, /over the limit of 128 MiB/, /the right file/);
  });

  test("is missing", async () => {
    expectFailure(await run(["replay", join(scratchFolder(), "gone.json")]), 2, /no such file/, /Check the path/);
  });
});

test("a recording that Windows saved again, with a byte-order mark and CRLF, reads the same", async () => {
  const outcome = await run(["replay", scratchFile("a.json", `\ufeff${whole.replaceAll("\n", "\r\n")}`), "-o", "json"]);
  expect(reportOf(outcome).findings[0]?.rule).toBe("linkerd/authentication-missing");
});

test("a recording with no answers is never healthy", async () => {
  const outcome = await run([
    "replay",
    scratchFile("a.json", edited({ observationCount: 0, observations: {}, blobs: {} })),
  ]);
  expectFailure(outcome, 3, /The recording does not hold it/, /Run the diagnosis live/);
});

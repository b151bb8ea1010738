import { fromBinary, toBinary } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { EventSchema } from "../../../schema/generated/tap_pb.js";
import { ExchangeJoiner, MOST_WAIT_MS } from "../../../src/mesh/linkerd/tap-exchanges.js";
import { rawTap } from "../../commands/linkerd/tap-server.js";

const stream = Buffer.from(rawTap().stream.body, "base64");
const first = stream.subarray(4, 4 + stream.readUInt32LE());

function requestNumbered(index: number): string {
  const event = fromBinary(EventSchema, first);
  const id = event.step?.kind.value?.id;
  if (id) id.index = BigInt(index);
  return Buffer.from(toBinary(EventSchema, event)).toString("base64");
}

test("a request that never ends is given up on once, and not before its time", () => {
  const joiner = new ExchangeJoiner();
  expect(joiner.add(requestNumbered(0), 0)).toEqual([]);
  expect(joiner.expire(MOST_WAIT_MS - 1)).toEqual([]);
  expect(joiner.expire(MOST_WAIT_MS + 500)).toMatchObject([{ waitedMs: MOST_WAIT_MS }]);
  expect(joiner.flush(MOST_WAIT_MS + 600)).toEqual([]);
});

test("a flood of open requests is bounded, and each is still reported", { timeout: 30_000 }, () => {
  const joiner = new ExchangeJoiner();
  let reported = 0;
  for (let index = 0; index < 6000; index++) reported += joiner.add(requestNumbered(index), 0).length;
  expect([reported, joiner.flush(1).length]).toEqual([1000, 5000]);
});

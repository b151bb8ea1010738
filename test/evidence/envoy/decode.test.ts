import { create, ScalarType, toBinary } from "@bufbuild/protobuf";
import { reflect } from "@bufbuild/protobuf/reflect";
import { anyPack } from "@bufbuild/protobuf/wkt";
import fc from "fast-check";
import { expect, test } from "vitest";
import { hasSpecialForm, messageNames } from "../../../src/evidence/envoy/api.js";
import { decode } from "../../../src/evidence/envoy/decode.js";
import { encode } from "../../../src/evidence/envoy/encode.js";
import { anyField, field, jsonOf, registry, wireOf } from "../../support/envoy-registry.js";

const CLUSTER = "envoy.config.cluster.v3.Cluster";
const EXTENSION = "envoy.config.core.v3.TypedExtensionConfig";
/** Options of the API's own definitions, which no config holds. */
const ANNOTATION = /^(google\.(protobuf|api)|validate|\w+\.annotations)\./;
const ALL = [...registry].filter(({ kind, typeName }) => kind === "message" && !ANNOTATION.test(typeName));
// A TypedStruct's value is normalized, which the library does not do.
const PACKABLE = ALL.filter(({ typeName }) => !typeName.endsWith(".TypedStruct"));

function randomFrom(seed) {
  let state = seed;
  const next = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  return { chance: (share) => next() < share, pick: (items) => items[Math.floor(next() * items.length)] };
}

const SIGNED_32 = [0, 1, -1, 300, 2 ** 31 - 1, -(2 ** 31)];
const SIGNED_64 = [0n, -1n, 2n ** 53n + 1n, 2n ** 63n - 1n, -(2n ** 63n)];
const SCALARS = {
  STRING: ["", "a", "b", "aba", "aca", "é", "日本 😀", "\ufffd", "\0\n", "x".repeat(300)],
  BYTES: [Uint8Array.of(), Uint8Array.of(0), Uint8Array.of(255, 254, 253, 1)],
  BOOL: [true, false],
  DOUBLE: [0, 0.1, -1e300, Infinity, Number.NaN],
  FLOAT: [0, 0.5, -1024.25, -Infinity],
  INT32: SIGNED_32,
  SINT32: SIGNED_32,
  SFIXED32: SIGNED_32,
  UINT32: [0, 127, 128, 2 ** 32 - 1],
  FIXED32: [0, 2 ** 32 - 1],
  INT64: SIGNED_64,
  SINT64: SIGNED_64,
  SFIXED64: SIGNED_64,
  UINT64: [0n, 2n ** 32n, 2n ** 64n - 1n],
  FIXED64: [0n, 2n ** 64n - 1n],
};
const WELL_KNOWN = {
  Duration: [{}, { seconds: 5n }, { nanos: 250_000_000 }, { seconds: -1n, nanos: -1 }, { nanos: -1000 }],
  Timestamp: [{}, { seconds: 1_700_000_000n, nanos: 120_000 }],
  FieldMask: [{}, { paths: ["route_config.name", "id"] }],
  Value: [
    ["nullValue", 0],
    ["numberValue", 0],
    ["numberValue", 2.5],
    ["stringValue", ""],
    ["boolValue", false],
  ].map(([kind, value]) => ({ kind: { case: kind, value } })),
};

/** Outside config there are two other spellings: a zero in Prometheus' proto2 messages, and CEL's null. */
const isSpelledAlike = (each) => !each.parent.typeName.startsWith("io.prometheus.") && each.enum?.name !== "NullValue";

function randomMessage(schema, random, depth) {
  const canned = schema.typeName.startsWith("google.protobuf.") && WELL_KNOWN[schema.name];
  if (canned) return reflect(schema, create(schema, random.pick(canned)));
  if (schema.typeName === "google.protobuf.Any") {
    const content = randomMessage(random.pick(PACKABLE), random, depth + 1);
    return reflect(schema, anyPack(content.desc, content.message));
  }
  const message = reflect(schema);
  const scalar = (type) => random.pick(SCALARS[ScalarType[type]]);
  for (const each of schema.fields.filter(isSpelledAlike).filter(() => random.chance([1, 0.5, 0.2, 0.1][depth] ?? 0))) {
    const value = () =>
      each.message
        ? randomMessage(each.message, random, depth + 1)
        : each.enum
          ? random.pick(each.enum.values).number
          : scalar(each.scalar);
    if (each.fieldKind === "list") for (const item of [value(), value()]) message.get(each).add(item);
    else if (each.fieldKind === "map") message.get(each).set(scalar(each.mapKey), value());
    else if (!each.oneof || random.chance(0.5)) message.set(each, value());
  }
  return message;
}

const randomBytesOf = (schema, seed) =>
  Buffer.from(toBinary(schema, randomMessage(schema, randomFrom(seed), 0).message));

test("every message of the API, with every field set, decodes as the library decodes it", () => {
  expect(ALL.length).toBeGreaterThan(1500);
  expect(ALL.map(({ typeName }) => typeName).filter((name) => !messageNames().includes(name))).toEqual([]);
  for (const [index, schema] of ALL.entries()) {
    const bytes = randomBytesOf(schema, index);
    expect(decode(schema.typeName, bytes), schema.typeName).toEqual(jsonOf(schema.typeName, bytes));
  }
});

test("the fields of two messages in a row are merged as the library merges them", () => {
  // The last of two well-known values wins here, where protobuf would merge their fields. No encoder writes two.
  const isPlain = (schema, depth = 0) =>
    depth > 3 ||
    schema.fields.every(
      ({ message }) => !message || (!hasSpecialForm(message.typeName) && isPlain(message, depth + 1)),
    );
  const plain = ALL.filter((schema) => schema.fields.length > 1 && isPlain(schema));
  expect(plain.length).toBeGreaterThan(100);
  for (const [index, schema] of plain.entries()) {
    const bytes = Buffer.concat([randomBytesOf(schema, index), randomBytesOf(schema, index + 7777)]);
    expect(decode(schema.typeName, bytes), schema.typeName).toEqual(jsonOf(schema.typeName, bytes));
  }
});

test("damaged bytes give JSON or a plain error, and never a crash", () => {
  const sound = randomBytesOf(registry.getMessage(CLUSTER), 1);
  const damaged = fc
    .tuple(fc.array(fc.tuple(fc.nat(sound.length - 1), fc.nat(255)), { maxLength: 5 }), fc.nat(sound.length))
    .map(([writes, cut]) => {
      const bytes = Buffer.from(sound);
      for (const [at, byte] of writes) bytes[at] = byte;
      return bytes.subarray(0, sound.length - (cut % 2) * cut);
    });
  const outcomes = new Set();
  fc.assert(
    fc.property(fc.oneof(damaged, fc.uint8Array({ maxLength: 40 })), (bytes) => {
      let message: unknown;
      try {
        message = decode(CLUSTER, Buffer.from(bytes));
      } catch (error) {
        expect(error.constructor).toBe(Error);
      }
      outcomes.add(typeof JSON.stringify(message));
    }),
    { seed: 1, numRuns: 2000 },
  );
  expect(outcomes).toEqual(new Set(["string", "undefined"]));
});

test("an Any of an unknown type, or with bad bytes, keeps its type and size and loses its content", () => {
  const configOf = (type, bytes) => decode(EXTENSION, anyField(2, `type.googleapis.com/${type}`, bytes)).typed_config;
  expect(configOf("acme.Filter", "hunter2")).toEqual({ "@type": "type.googleapis.com/acme.Filter", "@size": 7 });
  expect(configOf("constructor", "")).toEqual({ "@type": "type.googleapis.com/constructor", "@size": 0 });
  expect(configOf(CLUSTER, field(1, Buffer.of(0xff)))).toEqual({
    "@type": `type.googleapis.com/${CLUSTER}`,
    "@size": 3,
    "@undecodable": "a string is not UTF-8",
  });
});

test("an unknown field is noted by its number, and an unknown enum value stays a number", () => {
  const bytes = Buffer.concat([wireOf(CLUSTER, { name: "web", lb_policy: 77 }), field(18_999, "hunter2")]);
  expect(decode(CLUSTER, bytes)).toEqual({ name: "web", lb_policy: 77, "@unknown": ["18999"] });
});

test("nesting is refused past protobuf's limit", () => {
  const nested = (depth) => (depth === 0 ? Buffer.of() : field(8, nested(depth - 1)));
  expect(JSON.stringify(decode("envoy.config.rbac.v3.Permission", nested(50)))).toContain("not_rule");
  expect(() => decode("envoy.config.rbac.v3.Permission", nested(500))).toThrow("nest deeper than 100");
});

test("a map key named __proto__ is only a key", () => {
  const { filter_metadata } = decode("envoy.config.core.v3.Metadata", field(1, field(1, "__proto__"), field(2)));
  expect(Object.keys(filter_metadata)).toEqual(["__proto__"]);
});

test("a request is encoded so that the library reads it back", () => {
  const name = "envoy.service.discovery.v3.DeltaDiscoveryRequest";
  const key = fc.string({ minLength: 1 }).filter((text) => text !== "__proto__");
  fc.assert(
    fc.property(
      fc.dictionary(key, fc.jsonValue({ maxDepth: 2 })),
      fc.dictionary(key, key, { minKeys: 1 }),
      (metadata, versions) => {
        const node = {
          id: "é",
          metadata,
          user_agent_build_version: { version: { major_number: 1, minor_number: 300 } },
        };
        const request = JSON.parse(
          JSON.stringify({ node, resource_names_subscribe: ["a", ""], initial_resource_versions: versions }),
        );
        expect(jsonOf(name, encode(name, request))).toEqual(request);
      },
    ),
    { seed: 2, numRuns: 100 },
  );
});

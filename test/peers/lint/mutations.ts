import { enumType, messageType, wrappedScalar } from "../../../src/evidence/envoy/api.js";
import { XDS } from "../../../src/evidence/envoy/resources.js";
import { walk } from "../../../src/evidence/envoy/walk.js";

/** Fields that could make Envoy reach another host, use a file, or wait for an answer. They are never set. */
const OFF_LIMITS =
  /address|^pipe$|resolver|google_grpc|^(path|filename|access_log_path|event_log_path|environment_variable|uri)$|_directory$|_path$|filepath|path_config_source|key_log|socket_options|^(eds_cluster_config|leds.*|vhds|scoped_routes|api_listener|fcds_config|wait_for_warm_on_init)$|^(transparent|freebind|bind_to_port|deprecated_v1|xdstp.*)$/;

/** A small seeded generator, so that a failure can be run again. */
function generator(seed: number) {
  let state = seed;
  return <T>(choices: readonly T[]): T => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return choices[Math.floor((state / 2 ** 32) * choices.length)];
  };
}

function valueFor(type: string, pick, depth: number) {
  const scalar = wrappedScalar(type) ?? type;
  if (scalar === "string") return pick(["", "a", "a", "backend", "/a", "*", "5%", ":a"]);
  if (scalar === "bool") return pick([true, true, false]);
  if (scalar === "bytes") return "YQ==";
  if (!scalar.includes(".")) return pick([0, 1, 2, 100, 101, 70_000]);
  if (type === "google.protobuf.Duration") return pick(["0s", "0.000001s", "0.010s", "1s", "400s", "-1s"]);
  if (enumType(type)) return pick([...enumType(type).numbers.keys()]);
  const message = {};
  if (!type.startsWith("google."))
    for (let count = pick([0, 1, 2, 3]); count > 0 && depth < 3; count--)
      setField(message, messageType(type), pick, depth + 1);
  return message;
}

function setField(message, type, pick, depth: number) {
  const field = pick(
    type.fields.filter(
      ({ name, type }) => !OFF_LIMITS.test(name) && !/\.(Any|Timestamp|FieldMask|ListValue)$/.test(type),
    ),
  );
  if (!field) return undefined;
  for (const rival of type.fields) if (field.oneof && rival.oneof === field.oneof) delete message[rival.name];
  const value = valueFor(field.type, pick, depth);
  message[field.name] = field.list ? [value] : field.key ? { [field.key === "string" ? "a" : 1]: value } : value;
  return `${field.name} = ${JSON.stringify(message[field.name])}`;
}

/** One change to a good case: a field is set to something of its type, removed, or has its items repeated or reversed. */
export function mutation(goodCases, seed: number) {
  const pick = generator(Math.imul(seed, 2_654_435_761) >>> 0);
  const { name, type, resources } = JSON.parse(JSON.stringify(pick(goodCases)));
  const places = [];
  walk(XDS[type].message, resources[0], (message, owner, path) => {
    if (!owner.name.startsWith("google.") && !/Address$|Pipe$|TypedStruct$/.test(owner.name) && path.at(-1) !== "value")
      places.push({ message, owner, isRoot: path.length === 0 });
  });
  const { message, owner, isRoot } = pick(places);
  const key = pick(Object.keys(message).filter((each) => each !== "@type"));
  const how = key === undefined ? "set" : pick(["set", "set", "set", "set", "remove", "repeat"]);
  let change = `${how} ${key}`;
  if (how === "remove") delete message[key];
  else if (how === "repeat" && Array.isArray(message[key])) message[key] = [...message[key], message[key][0]];
  else change = setField(message, owner, pick, 0);
  // Envoy passes over a resource that it did not ask for.
  const isRenamed = isRoot && type !== "lds" && type !== "cds" && /^(remove )?(cluster_)?name\b/.test(change);
  return isRenamed
    ? mutation(goodCases, seed + 1_000_003)
    : { name: `${seed} ${name}: ${owner.name.split(".").at(-1)} ${change}`, type, resources };
}

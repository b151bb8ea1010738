import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { UpdateSchema, type WeightedAddr } from "../../../schema/generated/destination_pb.js";
import { readAddress } from "../../mesh/linkerd/wire.js";
import type { Timed } from "./happenings.js";

export const MOST_JOURNAL_BYTES = 8 * 1024 * 1024;

type Frame = Extract<Timed, { type: "frame" }>;

/** Where one stream stood when its older happenings were let go. */
interface Checkpoint {
  follow: Extract<Timed, { type: "follow" }>;
  frame?: Frame;
  /** For Get, whose frames are changes and not whole answers. */
  addresses: Map<string, WeightedAddr>;
  /** What came after the last frame. */
  after?: Timed;
}

function foldGet({ addresses }: Checkpoint, { frame, first }: Frame): void {
  const { update } = fromBinary(UpdateSchema, Buffer.from(frame, "base64"));
  if (first || update.case === "noEndpoints") addresses.clear();
  if (update.case === "remove") for (const address of update.value.addrs) addresses.delete(readAddress(address));
  if (update.case !== "add") return;
  for (const added of update.value.addrs)
    addresses.set(readAddress(added.addr), {
      ...added,
      metricLabels: { ...update.value.metricLabels, ...added.metricLabels },
    });
}

function restore({ follow, frame, addresses, after }: Checkpoint): Timed[] {
  const whole = create(UpdateSchema, { update: { case: "add", value: { addrs: [...addresses.values()] } } });
  const state =
    follow.watched.api === "Get" ? Buffer.from(toBinary(UpdateSchema, whole)).toString("base64") : frame?.frame;
  return [
    follow,
    ...(frame && state !== undefined ? [{ ...frame, frame: state, first: true }] : []),
    ...(after ? [after] : []),
  ];
}

/** The newest happenings of a watch, up to a size. Older ones are folded into the state that they left. */
export class Journal {
  readonly #recent: string[] = [];
  readonly #checkpoints = new Map<number, Checkpoint>();
  #plan: Timed | undefined;
  #bytes = 0;
  readonly #truncated = { type: "truncated" as const, at: 0, count: 0, overflows: 0 };

  constructor(private readonly mostBytes = MOST_JOURNAL_BYTES) {}

  add(happening: Timed): void {
    const line = JSON.stringify(happening);
    this.#recent.push(line);
    this.#bytes += line.length;
    while (this.#bytes > this.mostBytes && this.#recent.length > 1) {
      const oldest = this.#recent.shift() ?? "";
      this.#bytes -= oldest.length;
      this.#letGo(JSON.parse(oldest));
    }
  }

  get happenings(): Timed[] {
    const recent = this.#recent.map((line): Timed => JSON.parse(line));
    if (this.#truncated.count === 0) return recent;
    const state = [...(this.#plan ? [this.#plan] : []), ...[...this.#checkpoints.values()].flatMap(restore)];
    // The tick gives the next one something to compare with, so that a lasting difference still counts.
    const start: Timed[] = [this.#truncated, ...state, { type: "tick", at: 0 }];
    return [...start.map((each) => ({ ...each, at: this.#truncated.at })), ...recent];
  }

  #letGo(happening: Timed): void {
    this.#truncated.count++;
    this.#truncated.at = happening.at;
    if (happening.type === "plan") this.#plan = happening;
    if (happening.type === "follow") this.#checkpoints.set(happening.id, { follow: happening, addresses: new Map() });
    const checkpoint = "id" in happening && this.#checkpoints.get(happening.id);
    if (!checkpoint || happening.type === "follow") return;
    if (happening.type === "drop") this.#checkpoints.delete(happening.id);
    else if (happening.type === "frame") {
      if (checkpoint.follow.watched.api === "Get") foldGet(checkpoint, happening);
      checkpoint.frame = happening;
      checkpoint.after = undefined;
    } else if (happening.type === "end" && happening.overflows) {
      this.#truncated.overflows++;
      checkpoint.after = { ...happening, overflows: undefined };
    } else checkpoint.after = happening;
  }
}

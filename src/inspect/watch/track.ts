import { fromBinary, type Message } from "@bufbuild/protobuf";
import type { Update } from "../../../schema/generated/destination_pb.js";
import { applyUpdate, type ServedEndpoint } from "../../mesh/linkerd/endpoints-served.js";
import { endingOf } from "../endings.js";
import { describeEndpoint, type Topic } from "../topics.js";
import type { Happening, StreamNews } from "./happenings.js";
import { topicOf, type Watched } from "./watched.js";

type Of<Type> = Extract<Happening, { type: Type }>;

function endNews({ end, overflows }: Of<"end">, { api }: Watched): StreamNews {
  const ending = endingOf(api, end);
  if (overflows === undefined) return { type: "end", ...ending };
  const meaning =
    overflows > 0
      ? `overflow: updates came faster than they were read, and the replica's overflow counter rose by ${overflows}`
      : "the replica closed it, as it does when it shuts down; its overflow counter did not rise";
  return { type: "end", ...ending, meaning, overflow: overflows > 0 };
}

/** The present state of one stream on one replica. It keeps no history. */
export class Track {
  readonly topic: Topic<Message, unknown>;
  endpoints = new Map<string, ServedEndpoint>();
  /** The last answer of an API other than Get. */
  value: unknown;
  /** Undefined until the replica has been heard from. */
  last: Exclude<StreamNews, { type: "endpoints" | "config" }> | { type: "answered" } | undefined;

  constructor(
    readonly replica: string,
    readonly watched: Watched,
  ) {
    this.topic = topicOf(watched);
  }

  /** Whether `facts` is what the replica serves now. */
  get isCurrent(): boolean {
    return this.last?.type === "answered" || (this.last?.type === "silent" && this.last.empty);
  }

  get facts(): string[] {
    if (this.watched.api === "Get") return [...this.endpoints.values()].map(describeEndpoint);
    return this.value === undefined ? [] : this.topic.facts(this.value);
  }

  /** Undefined for a repeat, such as each new try that is refused in the same way. */
  apply(happening: Of<"frame" | "silent" | "end" | "cut">): StreamNews | undefined {
    if (happening.type === "frame") {
      const frame = fromBinary(this.topic.schema, Buffer.from(happening.frame, "base64"));
      const news =
        this.watched.api === "Get" ? this.#update(frame as Update, happening) : this.#replace(frame, happening);
      this.last = { type: "answered" };
      return news;
    }
    const news = (
      happening.type === "end"
        ? endNews(happening, this.watched)
        : happening.type === "cut"
          ? { type: "cut", why: happening.why }
          : { type: "silent", empty: happening.empty }
    ) as NonNullable<Track["last"]> & StreamNews;
    if (JSON.stringify(news) === JSON.stringify(this.last)) return undefined;
    if (news.type === "silent" && news.empty) this.endpoints = new Map();
    this.last = news;
    return news;
  }

  /** As in a proxy, the first frame of a stream replaces the set. */
  #update(frame: Update, { first }: Of<"frame">): StreamNews {
    const before = this.endpoints;
    const after = new Map(first ? [] : before);
    applyUpdate(after, frame);
    this.endpoints = after;
    const isNew = (endpoint: ServedEndpoint): boolean => {
      const old = before.get(endpoint.address);
      return !old || (old !== endpoint && describeEndpoint(old) !== describeEndpoint(endpoint));
    };
    return {
      type: "endpoints",
      first,
      added: [...after.values()].filter(isNew),
      removed: [...before.values()].filter(({ address }) => !after.has(address)),
      count: after.size,
      noEndpoints: frame.update.case === "noEndpoints" ? { exists: frame.update.value.exists } : undefined,
    };
  }

  #replace(frame: Message, { first }: Of<"frame">): StreamNews {
    const before = this.facts;
    this.value = this.topic.read(frame, [frame]);
    const after = this.facts;
    const added = after.filter((fact) => !before.includes(fact));
    return { type: "config", first, added, removed: before.filter((fact) => !after.includes(fact)), value: this.value };
  }
}

import type { CallTarget, Status } from "../question.js";
import { absentOr, callShape, listOfEach, oneOf, shape, statusShape, text } from "../question-shape.js";
import type { PlainEnvoy } from "./proxy.js";

export const ENVOY_COMMAND = "diagnose envoy";

/** One call through one Envoy that runs outside any mesh. A recording stores it, with only the proxy's source. */
export interface EnvoyQuestion {
  target: CallTarget;
  status?: Status;
  proxy: PlainEnvoy;
  /** A name, a port or IP:PORT, where the URL's port is mapped to another. */
  listener?: string;
  sourceIp?: string;
  /** The names in the caller's certificate. */
  identity?: string[];
}

const questionShape = shape({
  target: callShape,
  status: absentOr(statusShape),
  proxy: shape({ name: text, isFile: oneOf(true, false), xds: absentOr(text) }),
  listener: absentOr(text),
  sourceIp: absentOr(text),
  identity: absentOr(listOfEach(text)),
});

export const isEnvoyQuestion = (value: unknown): value is EnvoyQuestion => questionShape(value);

import type { RuleInfo } from "../../rule.js";

export const nackRatio: RuleInfo = {
  id: "change/nack-ratio",
  axis: "nack",
  stage: "control-plane",
  views: ["held"],
  page: {
    title: "The proxies reject too many pushes",
    cause:
      "`guard` counts the updates that the Envoys in scope have rejected and accepted in the last minute. The share of rejections stayed over `--max-nack-ratio`. One round of rejections that is followed by accepted updates is a blip, and a restarted proxy starts a new count.",
    fix: "Take back the change. `meshdx xds status` has the text of each rejection.",
  },
};

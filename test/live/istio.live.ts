import { describe, expect, test } from "vitest";
import { isHarmless, watchAuditLog } from "./audit.js";
import { IstiodWatch } from "./istiod-watch.js";
import { connect } from "./lab.js";
import { testScenarios } from "./scenario-tests.js";

const kubeconfigs = await connect("istio");
const operatorRequests = watchAuditLog(kubeconfigs);
const istiod = await IstiodWatch.start();

// A scenario may replace istiod's pods as it clears, and their logs go with them.
await testScenarios("istio", kubeconfigs, () => istiod.sample());

describe("after the run", () => {
  test("istiod has not restarted", async () => {
    await istiod.sample();
    expect(istiod.restarted()).toEqual([]);
  });

  test("istiod has logged and counted rejections from real proxies only", async () => {
    await istiod.sample();
    expect(istiod.strayRejections()).toEqual([]);
  });

  test("the operator has not written, run a command in a pod or read a Secret", () => {
    const requests = operatorRequests();
    expect(requests).not.toEqual([]);
    const harmful = requests.filter((request) => !isHarmless(request));
    expect(harmful.map(({ verb, requestURI }) => `${verb} ${requestURI}`)).toEqual([]);
  });
});

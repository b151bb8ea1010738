import { setTimeout } from "node:timers/promises";
import { ASKERS, BACKEND } from "../../rules/envoy/corpus.js";
import { adsBootstrap, startScriptedEnvoy } from "../support/envoy.js";
import { loopback } from "../support/resources.js";

const CANARIES = { lds: { address: loopback(0), filter_chains: [{}] }, cds: {} };
/** Envoy logs these rejections and then never answers CDS again. */
const WEDGING = /rejected: (.*(ring hash: |table size of maglev).*)/;

function bootstrap(port) {
  const base = adsBootstrap(port);
  base.static_resources.clusters.push(BACKEND);
  return base;
}

/** A real Envoy that is given one config after another, and is emptied in between. */
export async function startJudge() {
  let envoy = await startScriptedEnvoy(bootstrap);
  let count = 0;

  async function push(type, resources) {
    const answer = envoy.push(type, resources);
    for (;;) {
      const verdict = await Promise.race([answer, setTimeout(200)]);
      const logged = verdict ? undefined : WEDGING.exec(envoy.log())?.[1];
      if (verdict || logged) return verdict ?? { accepted: false, error: logged };
    }
  }

  async function judge({ type, resources }) {
    const [askerType, asker] = ASKERS[type] ?? [];
    const asked = asker && envoy.push(askerType, [asker]);
    // The answer to CDS waits for the endpoints, so those two are pushed together.
    if (askerType === "lds") await asked;
    // A good resource beside the bad one shows whether the whole response was lost.
    const canary = CANARIES[type] && { ...CANARIES[type], name: `canary-${count++}` };
    const [verdict] = await Promise.all([push(type, canary ? [...resources, canary] : resources), asked]);
    if (verdict.accepted || !canary) return verdict;
    const held = await envoy.admin(type === "lds" ? "/listeners" : "/clusters");
    return { ...verdict, loses: held.includes(`${canary.name}::`) ? "resource" : "response" };
  }

  return {
    stop: () => envoy.stop(),
    async verdictOn(config) {
      let isSound = false;
      try {
        const verdict = await judge(config);
        if (!WEDGING.test(`rejected: ${verdict.error}`)) {
          await envoy.push(ASKERS[config.type]?.[0] ?? config.type, []);
          isSound = true;
        }
        return verdict;
      } finally {
        if (!isSound) {
          await envoy.stop();
          envoy = await startScriptedEnvoy(bootstrap);
        }
      }
    },
  };
}

import { sum } from "../../../support/collections.js";
import type { Endpoint } from "./types.js";

// How a balancer shares calls among priorities. It counts in whole percents, and so does this.

/** The endpoints of one priority. */
export interface Level {
  endpoints: Endpoint[];
  /** The overprovisioning factor, in percent. */
  factor: number;
}

const isHealthy = ({ excluded, isDegraded }: Endpoint): boolean => excluded.length === 0 && !isDegraded;
const isFallback = ({ excluded, isDegraded }: Endpoint): boolean => excluded.length === 0 && isDegraded === true;

/** A draining endpoint counts as neither healthy nor unhealthy. */
function shareOf({ endpoints }: Level, test: (endpoint: Endpoint) => boolean, scale: number): number {
  const counted = endpoints.filter(({ excluded }) => !excluded.includes("DRAINING")).length;
  return counted === 0 ? 0 : (scale * endpoints.filter(test).length) / counted;
}

interface Pool {
  level: Level;
  test(endpoint: Endpoint): boolean;
}

/** The healthy endpoints of each priority in turn, then the degraded ones, until all calls are placed. */
export function loadedPools(levels: readonly Level[]): { pools: Pool[]; availability: number } {
  const all = [isHealthy, isFallback].flatMap((test) =>
    levels.map((level) => ({ level, test, health: Math.min(100, Math.floor(shareOf(level, test, level.factor))) })),
  );
  const availability = Math.min(100, sum(all.map(({ health }) => health)));
  let left = 100;
  const pools = all.filter(({ health }) => {
    const load = health > 0 ? Math.min(left, Math.floor((100 * health) / availability)) : 0;
    left -= load;
    return load > 0;
  });
  return { pools, availability };
}

/** The endpoints that get calls, and those among them that do only because too few of their priority are healthy. */
export function balance(levels: readonly Level[], panicPercent: number): { used: Endpoint[]; inPanic: Endpoint[] } {
  const { pools, availability } = loadedPools(levels);
  const panics = (level: Level): boolean =>
    availability < 100 && shareOf(level, ({ excluded }) => excluded.length === 0, 100) < panicPercent;
  const all = levels.flatMap(({ endpoints }) => endpoints);
  if (levels.every(panics)) return { used: all, inPanic: all };
  const used = pools.flatMap(({ level, test }) => (panics(level) ? level.endpoints : level.endpoints.filter(test)));
  const inPanic = pools.flatMap(({ level }) => (panics(level) ? level.endpoints : []));
  return { used: [...new Set(used)], inPanic: [...new Set(inPanic)] };
}

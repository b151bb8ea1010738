import { createHash } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";

const FAULTS = ["refuse", "delay", "cut", "corrupt"] as const;

/** Four numbers in [0, 1), which the arguments decide. */
function draws(...key: unknown[]): number[] {
  const digest = createHash("sha256").update(key.join()).digest();
  return [0, 4, 8, 12].map((at) => digest.readUInt32BE(at) / 2 ** 32);
}

/**
 * A TCP relay to a loopback port that spoils some answers. A port-forward is a request too, so one relay before an API
 * server stands before every pod. What befalls a request depends on the seed and on its first line, not on timing.
 */
export async function startFaultyRelay(port: number, seed: number, deadlineMs: number) {
  const share = [0.03, 0.1, 0.3, 1][seed % 4];
  // Left to chance, most runs would end at their first list. So in some, only what lies behind it is hit.
  const sparesLists = seed % 3 > 0;
  const [sockets, asked, dealt] = [new Set<Socket>(), new Map<string, number>(), [] as string[]];

  function faultFor(line: string) {
    asked.set(line, (asked.get(line) ?? 0) + 1);
    const [chance, kind, size, style] = draws(seed, line, asked.get(line));
    if (chance >= share || (sparesLists && /^GET \/api(?!.*\/(portforward|log)\b)/.test(line))) return undefined;
    // Most answers are short, and a port-forward's is long.
    const at = Math.floor(20 * 2 ** (size * 11));
    return { kind: FAULTS[Math.floor(kind * FAULTS.length)], at, style, line };
  }

  const server = createServer(async (near) => {
    const far = connect({ host: "127.0.0.1", port, noDelay: true });
    for (const socket of [near.setNoDelay(), far]) sockets.add(socket.on("error", () => {}));
    let fault: ReturnType<typeof faultFor>;
    const deal = () => {
      dealt.push(`${fault.kind} ${fault.line}`);
      fault = undefined;
    };
    near.on("close", () => far.destroy());
    near.on("data", (bytes) => {
      const [line] = /^(GET|POST|PATCH|PRI) \S+/.exec(bytes.toString("latin1", 0, 300)) ?? [];
      if (line) fault = faultFor(line);
      if (fault?.kind !== "refuse") return far.write(bytes);
      deal();
      return near.resetAndDestroy();
    });
    try {
      for await (const bytes of far) {
        const hit = fault && (fault.kind === "delay" || fault.at < bytes.length) ? fault : undefined;
        if (hit) deal();
        else if (fault) fault.at -= bytes.length;
        if (hit?.kind === "cut") {
          near.write(bytes.subarray(0, hit.at));
          return hit.style < 0.5 ? near.end() : near.resetAndDestroy();
        }
        if (hit?.kind === "delay") await sleep(hit.style ** 2 * 3 * deadlineMs, undefined, { ref: false });
        if (hit?.kind === "corrupt")
          for (const [index, byte] of bytes.subarray(hit.at, hit.at + 1 + hit.style * 16).entries())
            bytes[hit.at + index] = byte ^ (1 + Math.floor(draws(seed, index)[0] * 255));
        near.write(bytes);
      }
    } catch {}
    return near.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** The faults that took effect. */
    dealt,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

/** How long after its deadline a command counts as hung. It allows for a machine on which many run at once. */
export const HUNG_AFTER_MS = 20_000;

/** What a run against a broken mesh owes, whatever befell it. A null exit code is a run that had to be killed. */
export function expectSurvived({ exitCode, stdout, stderr }, dealt: string[]): void {
  const shown = `${dealt.join("\n")}\n${stdout}${stderr}`;
  expect([1, 2, 3], shown).toContain(exitCode);
  expect(stdout + stderr, shown).not.toMatch(/bug in meshdx|meshdx failed here|^\s+at .*:\d+|Warning:|s3cr3t/m);
}

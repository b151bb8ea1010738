import { defineConfig } from "vitest/config";

// Vitest gives the benchmarks their set-up and their filter. They print figures, and hold none to a limit.
export default defineConfig({
  test: {
    dir: "bench",
    include: ["*.bench.ts"],
    globalSetup: ["test/peers/support/install.ts"],
    fileParallelism: false,
    disableConsoleIntercept: true,
    testTimeout: 60 * 60_000,
    hookTimeout: 20 * 60_000,
  },
});

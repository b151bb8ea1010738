// A preload that starts the clock at MESHDX_TEST_NOW, so that the certificates in a recording never grow old.
const offset = Date.parse(process.env.MESHDX_TEST_NOW) - Date.now();
const realNow = Date.now;
const now = () => realNow() + offset;

globalThis.Date = new Proxy(Date, {
  construct: (Real, args) => (args.length === 0 ? new Real(now()) : new Real(...args)),
  get: (Real, name) => (name === "now" ? now : Real[name]),
});
Object.defineProperty(performance, "timeOrigin", { value: performance.timeOrigin + offset });

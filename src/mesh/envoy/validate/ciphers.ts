// The names that the BoringSSL in Envoy 1.40 takes.

const SUITES = [
  /^(ECDHE-(ECDSA|RSA)-)?AES(128-(GCM-SHA256|SHA)|256-(GCM-SHA384|SHA))$/,
  /^ECDHE-((ECDSA|RSA|PSK)-CHACHA20-POLY1305|(ECDSA|RSA)-AES128-SHA256)$/,
  /^((ECDHE-)?PSK-AES(128|256)-CBC-SHA|DES-CBC3-SHA)$/,
  /^TLS_(ECDHE_)?(ECDSA|RSA|PSK)_WITH_(AES_128_(CBC_SHA(256)?|GCM_SHA256)|AES_256_(CBC_SHA|GCM_SHA384))$/,
  /^TLS_(ECDHE_(ECDSA|RSA|PSK)_WITH_CHACHA20_POLY1305_SHA256|RSA_WITH_3DES_EDE_CBC_SHA)$/,
  // Whole families, and rules that add, remove or sort them.
  /^([ka]?(RSA|PSK|ECDHE?|EECDH|ECDSA)|ALL|DEFAULT|HIGH|FIPS|3DES|AES(128|256|GCM)?|CHACHA20|SHA\d*|(SSL|TLS)v[\d.]+)$/,
  /^-|[!+@]/,
];
const TLS_13 = /^TLS_(AES_128_GCM_SHA256|AES_256_GCM_SHA384|CHACHA20_POLY1305_SHA256)$/;
const CURVE = /^(P-(256|384|521)|[Xx]25519|prime256v1|secp(384|521)r1|X25519(MLKEM768|Kyber768Draft00)|MLKEM1024)$/;

const namesIn = (entry: string): string[] => entry.split(/[:|[\]]/).filter(Boolean);

/** The index of the first entry that Envoy refuses, or -1. TLS 1.3 suites are passed over, so they cannot stand alone. */
export function refusedSuite(entries: readonly string[]): number {
  if (entries.length > 0 && entries.every((entry) => TLS_13.test(entry))) return 0;
  const isKnown = (name: string): boolean => TLS_13.test(name) || SUITES.some((suite) => suite.test(name));
  return entries.findIndex((entry) => !namesIn(entry).every(isKnown));
}

export function refusedCurve(entries: readonly string[]): number {
  return entries.findIndex((entry) => !namesIn(entry).every((name) => CURVE.test(name)));
}

import { generateKeyPairSync, type KeyObject, sign } from "node:crypto";

const TAG = { bits: 0x03, octets: 0x04, sequence: 0x30, set: 0x31, dnsName: 0x82, attributes: 0xa0 } as const;
const VERSION_1 = Buffer.from("020100", "hex");
const EXTENSION_REQUEST = Buffer.from("06092a864886f70d01090e", "hex");
const SUBJECT_ALT_NAME = Buffer.from("0603551d11", "hex");
const ECDSA_WITH_SHA256 = Buffer.from("06082a8648ce3d040302", "hex");

function der(tag: number, ...parts: Uint8Array[]): Buffer {
  const body = Buffer.concat(parts);
  const size = body.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

/** A P-256 key, as a proxy makes. The private half never leaves this object. */
export class RequestKey {
  readonly #privateKey: KeyObject;
  /** SubjectPublicKeyInfo. */
  readonly publicKey: Buffer;

  constructor() {
    const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    this.#privateKey = privateKey;
    this.publicKey = publicKey.export({ type: "spki", format: "der" });
  }

  /** PKCS #10 with one DNS name. The subject stays empty, since an identity can exceed a common name's 64 characters. */
  signingRequest(name: string): Buffer {
    const names = der(TAG.sequence, der(TAG.dnsName, Buffer.from(name)));
    const extensions = der(TAG.sequence, der(TAG.sequence, SUBJECT_ALT_NAME, der(TAG.octets, names)));
    const attributes = der(TAG.attributes, der(TAG.sequence, EXTENSION_REQUEST, der(TAG.set, extensions)));
    const info = der(TAG.sequence, VERSION_1, der(TAG.sequence), this.publicKey, attributes);
    const signature = der(TAG.bits, Buffer.of(0), sign("sha256", info, this.#privateKey));
    return der(TAG.sequence, info, der(TAG.sequence, ECDSA_WITH_SHA256), signature);
  }
}

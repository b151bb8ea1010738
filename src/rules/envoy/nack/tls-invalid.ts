import { type Messages, marksOf } from "../../../evidence/envoy/messages.js";
import { refusedCurve, refusedSuite } from "../../../mesh/envoy/validate/ciphers.js";
import { defineConfigRule, parentType, type Refuse, refuser } from "../config-rule.js";
import { isUnusedSecret, nameSuggester } from "../references.js";
import { quoted } from "../wording.js";

const TLS = "envoy.extensions.transport_sockets.tls.v3";
type Certificate = Messages[`${typeof TLS}.TlsCertificate`];

const isGiven = ({ certificate_chain, private_key, private_key_provider, pkcs12 }: Certificate): boolean =>
  Boolean(certificate_chain ?? private_key ?? private_key_provider ?? pkcs12);

function checkServer(context: Messages[`${typeof TLS}.DownstreamTlsContext`], refuse: Refuse): void {
  const { common_tls_context: common = {} } = context;
  const { tls_certificates: inline, tls_certificate_sds_secret_configs: served } = common;
  const hasOtherWay = Object.keys(common).some((field) => /^(custom_|tls_certificate_.*provider|@invalid)/.test(field));
  refuse(
    !inline?.some(isGiven) && !served && !hasOtherWay,
    ["common_tls_context", "tls_certificates"],
    "a TLS server has no certificate",
    "Add tls_certificates, or tls_certificate_sds_secret_configs.",
  );
  refuse(
    inline && served,
    ["common_tls_context", "tls_certificates"],
    "certificates come both inline and from SDS",
    "Keep one of the two.",
  );
  refuse(
    context.ocsp_staple_policy === "MUST_STAPLE" && inline?.some(({ ocsp_staple }) => !ocsp_staple),
    "ocsp_staple_policy",
    "a certificate has no OCSP response to staple",
    "Add ocsp_staple, or relax the policy.",
  );
}

function checkValidation(
  context: Messages[`${typeof TLS}.CertificateValidationContext`],
  isWhole: boolean,
  refuse: Refuse,
): void {
  const { trusted_ca, custom_validator_config, ca_certificate_provider_instance, system_root_certs } = context;
  const lacksRoot =
    isWhole && !(trusted_ca ?? custom_validator_config ?? ca_certificate_provider_instance ?? system_root_certs);
  for (const field of [
    "match_typed_subject_alt_names",
    "match_subject_alt_names",
    "allow_expired_certificate",
    "crl",
  ] as const)
    refuse(lacksRoot && context[field], field, `${field} needs a trusted CA`, "Add trusted_ca.");
  for (const [index, hash] of (context.verify_certificate_hash ?? []).entries())
    refuse(
      !/^[\da-f]{64}$/i.test(hash.replaceAll(":", "")),
      ["verify_certificate_hash", index],
      "a pin is not a SHA-256 in hex",
      "Write 64 hex digits.",
    );
  for (const [index, hash] of (context.verify_certificate_spki ?? []).entries())
    refuse(
      !/^[\w+/]{43}=$/.test(hash),
      ["verify_certificate_spki", index],
      "a pin is not a SHA-256 in base64",
      "Encode the 32 bytes of the hash.",
    );
}

export const tlsInvalid = defineConfigRule({
  id: "envoy/tls-invalid",
  axis: "nack",
  stage: "control-plane",
  page: {
    title: "A TLS context cannot be built",
    cause:
      "A server needs a certificate with its key, and a client takes at most one. Names can be verified only against a trusted CA. A secret without sds_config must be in the bootstrap. Ciphers and curves must be ones that BoringSSL has.",
    fix: "Change the field that the finding names.",
  },
  watch(scan) {
    const suggest = nameSuggester(scan);
    return {
      [`${TLS}.DownstreamTlsContext` as const]: (context, path) => checkServer(context, refuser(scan, path)),
      [`${TLS}.UpstreamTlsContext` as const]: ({ common_tls_context: common = {} }, path) => {
        const count = (common.tls_certificates?.length ?? 0) + (common.tls_certificate_sds_secret_configs?.length ?? 0);
        if (count > 1 && !common.custom_tls_certificate_selector)
          scan.reject([...path, "common_tls_context"], "a TLS client has more than one certificate", "Keep one.");
      },
      [`${TLS}.TlsCertificate` as const]: (pair, path) => {
        if (!isGiven(pair) || pair.pkcs12 || marksOf(pair)["@invalid"] || isUnusedSecret(scan)) return;
        const refuse = refuser(scan, path);
        refuse(!pair.certificate_chain, "certificate_chain", "a key has no certificate", "Add certificate_chain.");
        refuse(
          !pair.private_key && !pair.private_key_provider,
          "private_key",
          "a certificate has no key",
          "Add private_key.",
        );
      },
      // Only as a context's own is it whole. A default one, or a secret, is merged with the other.
      [`${TLS}.CertificateValidationContext` as const]: (context, path) =>
        checkValidation(
          context,
          parentType(scan) === `${TLS}.CommonTlsContext` && !marksOf(context)["@invalid"],
          refuser(scan, path),
        ),
      [`${TLS}.TlsParameters` as const]: ({ cipher_suites: suites = [], ecdh_curves: curves = [] }, path) => {
        const [suite, curve] = [refusedSuite(suites), refusedCurve(curves)];
        if (suite >= 0)
          scan.reject(
            [...path, "cipher_suites", suite],
            `Envoy's BoringSSL cannot be set to the cipher suite ${quoted(suites[suite] ?? "")}`,
            "Name a TLS 1.2 suite that it has, such as ECDHE-RSA-AES128-GCM-SHA256. Those of TLS 1.3 are fixed.",
          );
        if (curve >= 0)
          scan.reject(
            [...path, "ecdh_curves", curve],
            `Envoy's BoringSSL has no curve ${quoted(curves[curve] ?? "")}`,
            "Use X25519, P-256, P-384 or P-521.",
          );
      },
      [`${TLS}.SdsSecretConfig` as const]: ({ name, sds_config }, path) => {
        if (sds_config || !name || scan.config.find("sds", name)?.isStatic) return;
        if (scan.isDumped || !(scan.set.bootstrap || scan.set.isWhole))
          scan.skip("static secrets", "they would be in the bootstrap", name);
        else if (scan.set.bootstrap || !scan.config.find("sds", name))
          scan.reject(
            [...path, "name"],
            `the bootstrap has no secret ${quoted(name)}`,
            `${suggest("sds", name)}Add it to static_resources.secrets, or add sds_config to fetch it.`,
          );
      },
    };
  },
});

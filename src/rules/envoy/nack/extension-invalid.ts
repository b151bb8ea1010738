import { messageType } from "../../../evidence/envoy/api.js";
import { type Any, contentOf, type FieldPath, marksOf, typeUrlOf } from "../../../evidence/envoy/messages.js";
import { slotOf, typeNamedBy } from "../../../mesh/envoy/validate/extension-slots.js";
import { isIstioType, typeMeantBy } from "../../../mesh/envoy/validate/extension-types.js";
import { defineConfigRule, isInBootstrap, type Scan } from "../config-rule.js";
import { quoted } from "../wording.js";

const OWNER =
  /^envoy\.(config\.(listener\.v3\.(Listener)?Filter|cluster\.v3\.Filter|core\.v3\.(TransportSocket|TypedExtensionConfig)|accesslog\.v3\.AccessLog|trace\.v3\.Tracing\.Http|metrics\.v3\.StatsSink|overload\.v3\.ResourceMonitor|route\.v3\.RetryPolicy\.Retry(Priority|HostPredicate))|.*\.(Http|Session)Filter)$/;

function checkType(scan: Scan, any: Any, path: FieldPath): void {
  const { type, path: inside } = contentOf(any);
  const holder = scan.ancestors.at(-2)?.message ?? {};
  const field = [...path, inside.length > 0 ? "type_url" : "@type"];
  const slot = slotOf(
    scan.ancestors.map((each) => each.type.name),
    path,
  );
  // Text with an unknown type cannot be parsed at all, so is_optional does not save a bootstrap.
  const isOptional = holder.is_optional === true && (!isInBootstrap(scan) || inside.length > 0 || messageType(type));
  if (isOptional || path.includes("policies")) return;
  if (type === "") {
    // An empty config in a FilterConfig only turns the filter on.
    const isSwitch = scan.ancestors.at(-2)?.type.name === "envoy.config.route.v3.FilterConfig";
    if (slot?.isPerRoute && !isSwitch) scan.reject(path, "a route's filter config has no type", 'Add its "@type".');
  } else if (messageType(type) && !isIstioType(type)) {
    const misfit = slot?.misfit(type, contentOf(any).message);
    if (misfit) scan.reject(field, misfit.problem, misfit.help);
  } else {
    const meant = isIstioType(type) ? undefined : typeMeantBy(type);
    const why = /\.v2\w*\./.test(type) ? "is of the retired v2 API" : "does not exist";
    if (meant) scan.reject(field, `the type ${type} ${why}`, `Write ${typeUrlOf(meant)}.`);
    else scan.skip("extensions", "they are not Envoy's own, so the proxy's build decides", type);
  }
}

export const extensionInvalid = defineConfigRule({
  id: "envoy/extension-invalid",
  axis: "nack",
  stage: "control-plane",
  page: {
    title: "An extension has no type, or one that cannot stand there",
    cause:
      'Envoy finds a filter, transport socket, logger or tracer by the "@type" of its typed_config, and never by its name. It rejects one without a type, with a misspelt or retired v2 type, or with a type of another kind. A type that is simply outside the Envoy API may be part of the proxy\'s build, so it is listed as not checked.',
    fix: "Write typed_config with the type that the finding names.",
  },
  watch(scan) {
    return {
      "google.protobuf.Any": (any, path) => checkType(scan, any as Any, path),
      "envoy.config.route.v3.FilterConfig": ({ config, disabled, is_optional }, path) => {
        if (!config && !disabled && !is_optional)
          scan.reject(path, "a route's FilterConfig is empty", "Give it a config, or set disabled: true.");
      },
      wants: ({ name }) => OWNER.test(name),
      every(message, type, path) {
        if (contentOf(message.typed_config as Any).type !== "") return;
        // An older Envoy finds an extension by its name.
        if (
          scan.isDumped ||
          message.config_discovery ||
          message.is_optional ||
          marksOf(message)["@invalid"]?.typed_config
        )
          return;
        if (type.name.endsWith(".TypedExtensionConfig") && (!message.typed_config || path.includes("policies"))) return;
        const name = String(message.name ?? "");
        const url = typeUrlOf(typeNamedBy(name, scan.resource?.type === "cds") ?? "…");
        scan.reject(
          [...path, "typed_config"],
          `${quoted(name)} has no typed_config with a type, and a name alone finds no extension`,
          `Add typed_config: {"@type": ${url}}.`,
        );
      },
    };
  },
});

import type { FilterSpec, HeaderModifierSpec } from "../../evidence/gateway-api.js";

/** `values` are those of the added and set headers, as digests. */
type HeaderChanges = { added: string[]; set: string[]; removed: string[]; values: string[] };

export type Filter =
  | ({ type: "request-headers" } & HeaderChanges)
  | ({ type: "response-headers" } & HeaderChanges)
  | { type: "redirect"; status: number; to?: string }
  /** The proxy answers by itself. `status` is an HTTP code, a gRPC code's name, or "reset". */
  | { type: "failure"; status: string; message: string };

type Header = { name: string; value: string | Uint8Array };

const lowerCase = (names: string[]): string[] => names.map((name) => name.toLowerCase());

export function headerFilter(
  type: "request-headers" | "response-headers",
  { add = [], set = [], remove = [] }: { add?: Header[]; set?: Header[] } & Pick<HeaderModifierSpec, "remove">,
): Filter {
  const names = (headers: { name: string }[]): string[] => lowerCase(headers.map(({ name }) => name));
  const values = [...add, ...set].map(({ value }) => Buffer.from(value).toString());
  return { type, added: names(add), set: names(set), removed: lowerCase(remove), values };
}

export function declaredFilters(specs: readonly FilterSpec[] = []): Filter[] {
  return specs.flatMap(({ requestHeaderModifier, responseHeaderModifier, requestRedirect }): Filter[] => {
    if (requestHeaderModifier) return [headerFilter("request-headers", requestHeaderModifier)];
    if (responseHeaderModifier) return [headerFilter("response-headers", responseHeaderModifier)];
    if (!requestRedirect) return [];
    const { statusCode: status = 301, hostname = "", path } = requestRedirect;
    return [
      {
        type: "redirect",
        status,
        to: hostname + (path?.replaceFullPath ?? path?.replacePrefixMatch ?? "") || undefined,
      },
    ];
  });
}

export function failureOf(filters: readonly Filter[]): Extract<Filter, { type: "failure" }> | undefined {
  return filters.find((filter) => filter.type === "failure");
}

export function redirectOf(filters: readonly Filter[]): Extract<Filter, { type: "redirect" }> | undefined {
  return filters.find((filter) => filter.type === "redirect");
}

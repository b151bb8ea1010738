const PARSING_OWNER =
  /\.(RouteConfiguration|VirtualHost|route\.v3\.Route|ClusterWeight|HttpHealthCheck|ResponseMapper|HeaderMutation|LocalRateLimit|TunnelingConfig)$/;

/** Whether the headers that this type of message adds go through Envoy's header parser, with its checks and commands. */
export const isHeaderParsed = (owner: string): boolean => PARSING_OWNER.test(owner);

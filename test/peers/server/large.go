package main

import (
	"encoding/json"
	"fmt"
	"strings"
)

// largeShape describes a sidecar's config in a large mesh. Endpoints is per cluster.
type largeShape struct{ Clusters, Endpoints int }

const (
	adsSource = `{"ads": {}, "initial_fetch_timeout": "0s", "resource_api_version": "V3"}`
	// As in Istio, the workload's certificates come from an agent that the bootstrap names, and not over ADS.
	agentSource = `{"initial_fetch_timeout": "0s", "resource_api_version": "V3", "api_config_source": {
		"api_type": "GRPC", "transport_api_version": "V3", "set_node_on_first_message_only": true,
		"grpc_services": [{"envoy_grpc": {"cluster_name": "sds-grpc"}}]}}`

	clusterTemplate = `{"@type": "type.googleapis.com/envoy.config.cluster.v3.Cluster",
		"name": "outbound|80||HOST", "type": "EDS", "connect_timeout": "10s", "lb_policy": "LEAST_REQUEST",
		"eds_cluster_config": {"eds_config": ` + adsSource + `, "service_name": "outbound|80||HOST"},
		"circuit_breakers": {"thresholds": [{"max_connections": 4294967295, "max_pending_requests": 4294967295,
			"max_requests": 4294967295, "max_retries": 4294967295, "track_remaining": true}]},
		"common_lb_config": {"locality_weighted_lb_config": {}},
		"metadata": {"filter_metadata": {"istio": {"services": [{"host": "HOST", "name": "SERVICE", "namespace": "SPACE"}]}}},
		"transport_socket_matches": [
			{"name": "tlsMode-istio", "match": {"tlsMode": "istio"}, "transport_socket": {
				"name": "envoy.transport_sockets.tls", "typed_config": {
					"@type": "type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext",
					"sni": "outbound_.80_._.HOST",
					"common_tls_context": {
						"tls_params": {"tls_minimum_protocol_version": "TLSv1_2", "tls_maximum_protocol_version": "TLSv1_3"},
						"alpn_protocols": ["istio-peer-exchange", "istio"],
						"tls_certificate_sds_secret_configs": [{"name": "default", "sds_config": ` + agentSource + `}],
						"combined_validation_context": {
							"default_validation_context": {"match_subject_alt_names": [{"exact": "spiffe://cluster.local/ns/SPACE/sa/SERVICE"}]},
							"validation_context_sds_secret_config": {"name": "ROOTCA", "sds_config": ` + agentSource + `}}}}}},
			{"name": "tlsMode-disabled", "match": {}, "transport_socket": {
				"name": "envoy.transport_sockets.raw_buffer",
				"typed_config": {"@type": "type.googleapis.com/envoy.extensions.transport_sockets.raw_buffer.v3.RawBuffer"}}}]}`

	assignmentTemplate = `{"@type": "type.googleapis.com/envoy.config.endpoint.v3.ClusterLoadAssignment",
		"cluster_name": "outbound|80||HOST", "endpoints": [
			{"locality": {"region": "north", "zone": "north-a"}, "load_balancing_weight": 1, "lb_endpoints": [%s]}]}`

	endpointTemplate = `{"health_status": "HEALTHY", "load_balancing_weight": 1,
		"endpoint": {"address": {"socket_address": {"address": "127.%d.%d.%d", "port_value": 8080}}},
		"metadata": {"filter_metadata": {"envoy.transport_socket_match": {"tlsMode": "istio"},
			"istio": {"workload": "SERVICE;SPACE;SERVICE;v1;Kubernetes"}}}}`

	virtualHostTemplate = `{"name": "HOST:80", "domains": ["HOST", "SERVICE.SPACE", "SERVICE.SPACE.svc"],
		"routes": [{"name": "default", "match": {"prefix": "/"}, "decorator": {"operation": "HOST:80/*"},
			"route": {"cluster": "outbound|80||HOST", "timeout": "0s",
				"retry_policy": {"retry_on": "connect-failure,refused-stream,unavailable,cancelled", "num_retries": 2}}}]}`

	routesTemplate = `{"@type": "type.googleapis.com/envoy.config.route.v3.RouteConfiguration",
		"name": "80", "validate_clusters": false, "virtual_hosts": [%s]}`

	largeListener = `{"@type": "type.googleapis.com/envoy.config.listener.v3.Listener",
		"name": "0.0.0.0_80", "address": {"socket_address": {"address": "0.0.0.0", "port_value": 80}},
		"bind_to_port": false, "traffic_direction": "OUTBOUND",
		"filter_chains": [{"filters": [{"name": "envoy.filters.network.http_connection_manager", "typed_config": {
			"@type": "type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager",
			"stat_prefix": "outbound_0.0.0.0_80", "rds": {"route_config_name": "80", "config_source": ` + adsSource + `},
			"http_filters": [{"name": "envoy.filters.http.router",
				"typed_config": {"@type": "type.googleapis.com/envoy.extensions.filters.http.router.v3.Router"}}]}}]}]}`
)

func (shape largeShape) resources() []json.RawMessage {
	resources := []json.RawMessage{[]byte(largeListener)}
	var virtualHosts []string
	for i := range shape.Clusters {
		service, space := fmt.Sprint("service-", i), fmt.Sprint("team-", i/100)
		fill := strings.NewReplacer("HOST", service+"."+space+".svc.cluster.local", "SERVICE", service, "SPACE", space).Replace
		endpoints := make([]string, shape.Endpoints)
		for j := range endpoints {
			n := i*shape.Endpoints + j
			endpoints[j] = fmt.Sprintf(endpointTemplate, 1+n>>16, n>>8&255, n&255)
		}
		assignment := fmt.Sprintf(assignmentTemplate, strings.Join(endpoints, ","))
		resources = append(resources, []byte(fill(clusterTemplate)), []byte(fill(assignment)))
		virtualHosts = append(virtualHosts, fill(virtualHostTemplate))
	}
	return append(resources, fmt.Appendf(nil, routesTemplate, strings.Join(virtualHosts, ",")))
}

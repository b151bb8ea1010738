package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	// The cache finds a resource's name only if its type is compiled in.
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	clusterservice "github.com/envoyproxy/go-control-plane/envoy/service/cluster/v3"
	discovery "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	endpointservice "github.com/envoyproxy/go-control-plane/envoy/service/endpoint/v3"
	extensionservice "github.com/envoyproxy/go-control-plane/envoy/service/extension/v3"
	listenerservice "github.com/envoyproxy/go-control-plane/envoy/service/listener/v3"
	routeservice "github.com/envoyproxy/go-control-plane/envoy/service/route/v3"
	secretservice "github.com/envoyproxy/go-control-plane/envoy/service/secret/v3"
	"github.com/envoyproxy/go-control-plane/pkg/cache/types"
	"github.com/envoyproxy/go-control-plane/pkg/cache/v3"
	xds "github.com/envoyproxy/go-control-plane/pkg/server/v3"
	"google.golang.org/grpc"
)

type snapshotCommand struct {
	Node      string
	Version   string
	Resources []json.RawMessage
	// By resource name.
	TTLMs map[string]int
	Large *largeShape
}

// registerSnapshots serves go-control-plane's snapshot cache over gRPC, and returns its REST gateway.
func registerSnapshots(server *grpc.Server, control *http.ServeMux, schema schema, requests *requestLog, opts options) http.Handler {
	ctx := context.Background()
	snapshots := cache.NewSnapshotCache(opts.Ads, cache.IDHash{}, nil)
	if opts.HeartbeatMs > 0 {
		snapshots = cache.NewSnapshotCacheWithHeartbeating(ctx, opts.Ads, cache.IDHash{}, nil, milliseconds(opts.HeartbeatMs))
	}
	services := xds.NewServer(ctx, snapshots, xds.CallbackFuncs{
		StreamRequestFunc:      func(id int64, r *discovery.DiscoveryRequest) error { return requests.add("sotw", id, r) },
		StreamDeltaRequestFunc: func(id int64, r *discovery.DeltaDiscoveryRequest) error { return requests.add("delta", id, r) },
		FetchRequestFunc:       func(_ context.Context, r *discovery.DiscoveryRequest) error { return requests.add("rest", 0, r) },
	})
	discovery.RegisterAggregatedDiscoveryServiceServer(server, services)
	listenerservice.RegisterListenerDiscoveryServiceServer(server, services)
	routeservice.RegisterRouteDiscoveryServiceServer(server, services)
	clusterservice.RegisterClusterDiscoveryServiceServer(server, services)
	endpointservice.RegisterEndpointDiscoveryServiceServer(server, services)
	secretservice.RegisterSecretDiscoveryServiceServer(server, services)
	extensionservice.RegisterExtensionConfigDiscoveryServiceServer(server, services)

	handle(control, "snapshot", func(_ *http.Request, command snapshotCommand) (any, error) {
		snapshot, err := command.snapshot(schema)
		if err != nil {
			return nil, err
		}
		return nil, snapshots.SetSnapshot(ctx, command.Node, snapshot)
	})

	gateway := xds.HTTPGateway{Server: services}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, code, err := gateway.ServeHTTP(r)
		if err != nil {
			http.Error(w, err.Error(), code)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		w.Write(body)
	})
}

func (c snapshotCommand) snapshot(schema schema) (*cache.Snapshot, error) {
	if c.Large != nil {
		c.Resources = c.Large.resources()
	}
	byType := map[string][]types.ResourceWithTTL{}
	for i, resource := range c.Resources {
		packed, err := schema.pack(resource)
		if err != nil {
			return nil, fmt.Errorf("resource %d: %w", i, err)
		}
		message, err := packed.UnmarshalNew()
		if err != nil {
			return nil, fmt.Errorf("resource %d: %w", i, err)
		}
		entry := types.ResourceWithTTL{Resource: message}
		if ttl, ok := c.TTLMs[cache.GetResourceName(message)]; ok {
			entry.TTL = new(milliseconds(ttl))
		}
		byType[packed.TypeUrl] = append(byType[packed.TypeUrl], entry)
	}
	snapshot, err := cache.NewSnapshotWithTTLs(c.Version, byType)
	if err != nil {
		return nil, err
	}
	// The cache never answers a first request for a type that has no version, even to say that it is empty.
	for i := range snapshot.Resources {
		snapshot.Resources[i].Version = c.Version
	}
	return snapshot, nil
}

func milliseconds(count int) time.Duration {
	return time.Duration(count) * time.Millisecond
}

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"

	discovery "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"google.golang.org/grpc"
)

type adsStream = discovery.AggregatedDiscoveryService_StreamAggregatedResourcesServer

// scripted is a state-of-the-world ADS server that sends only what it is told to, to the client that connected last.
type scripted struct {
	discovery.UnimplementedAggregatedDiscoveryServiceServer
	schema   schema
	requests *requestLog

	mutex   sync.Mutex
	changed *sync.Cond
	stream  adsStream
	streams int64
	pushes  int
	// The names last asked for, by type.
	subscriptions map[string][]string
	// The first request to carry each nonce. Later ones only change the subscription.
	answers map[string]*discovery.DiscoveryRequest
}

type pushCommand struct {
	Type      string
	Resources []json.RawMessage
	// The push is held until the client has asked for one of these.
	Names     []string
	TimeoutMs int
}

type verdict struct {
	Accepted bool   `json:"accepted"`
	Error    string `json:"error"`
}

func registerScripted(server *grpc.Server, control *http.ServeMux, schema schema, requests *requestLog) {
	s := &scripted{schema: schema, requests: requests, answers: map[string]*discovery.DiscoveryRequest{}}
	s.changed = sync.NewCond(&s.mutex)
	discovery.RegisterAggregatedDiscoveryServiceServer(server, s)
	handle(control, "push", s.push)
}

func (s *scripted) update(change func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change()
	s.changed.Broadcast()
}

func (s *scripted) StreamAggregatedResources(stream adsStream) error {
	var id int64
	subscriptions := map[string][]string{}
	s.update(func() {
		s.streams++
		id, s.stream, s.subscriptions = s.streams, stream, subscriptions
	})
	defer s.update(func() { clear(subscriptions) })
	for {
		request, err := stream.Recv()
		if err != nil {
			return nil
		}
		check(s.requests.add("sotw", id, request))
		s.update(func() {
			subscriptions[request.TypeUrl] = request.ResourceNames
			if s.answers[request.ResponseNonce] == nil {
				s.answers[request.ResponseNonce] = request
			}
		})
	}
}

func (s *scripted) push(r *http.Request, command pushCommand) (any, error) {
	response := &discovery.DiscoveryResponse{TypeUrl: command.Type}
	for i, resource := range command.Resources {
		packed, err := s.schema.pack(resource)
		if err != nil {
			return nil, fmt.Errorf("resource %d: %w", i, err)
		}
		response.Resources = append(response.Resources, packed)
	}

	ctx, cancel := context.WithTimeout(r.Context(), milliseconds(command.TimeoutMs))
	defer cancel()
	context.AfterFunc(ctx, func() { s.update(func() {}) })
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for !s.subscribed(command) {
		if ctx.Err() != nil {
			return nil, fmt.Errorf("no client asked for %s %q", command.Type, command.Names)
		}
		s.changed.Wait()
	}

	s.pushes++
	nonce, stream := strconv.Itoa(s.pushes), s.stream
	response.VersionInfo, response.Nonce = nonce, nonce
	if err := stream.Send(response); err != nil {
		return nil, err
	}
	for s.answers[nonce] == nil {
		if stream.Context().Err() != nil {
			return nil, fmt.Errorf("the client disconnected before it answered a push of %s", command.Type)
		}
		if ctx.Err() != nil {
			return nil, fmt.Errorf("no answer to a push of %s; Envoy holds its answer to CDS while a cluster warms", command.Type)
		}
		s.changed.Wait()
	}
	detail := s.answers[nonce].ErrorDetail
	return verdict{Accepted: detail == nil, Error: detail.GetMessage()}, nil
}

// Envoy ACKs a resource that it did not ask for without applying it, which would pass for acceptance.
func (s *scripted) subscribed(command pushCommand) bool {
	asked, open := s.subscriptions[command.Type]
	wanted := func(name string) bool { return slices.Contains(asked, name) }
	return open && (len(command.Names) == 0 || slices.ContainsFunc(command.Names, wanted))
}

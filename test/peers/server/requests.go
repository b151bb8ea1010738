package main

import (
	"encoding/json"
	"sync"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

type loggedRequest struct {
	Protocol string          `json:"protocol"`
	Stream   int64           `json:"stream"`
	Request  json.RawMessage `json:"request"`
}

type requestLog struct {
	mutex   sync.Mutex
	entries []loggedRequest
}

func (l *requestLog) add(protocol string, stream int64, request proto.Message) error {
	text, err := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}.Marshal(request)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.entries = append(l.entries, loggedRequest{protocol, stream, text})
	return err
}

func (l *requestLog) all() []loggedRequest {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return append([]loggedRequest{}, l.entries...)
}

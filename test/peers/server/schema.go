package main

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"os"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/anypb"
)

// schema turns JSON into bytes for any type of the Envoy API, without compiling that type in.
type schema struct{ *dynamicpb.Types }

func loadSchema(path string) schema {
	var set descriptorpb.FileDescriptorSet
	check(proto.Unmarshal(must(io.ReadAll(must(gzip.NewReader(must(os.Open(path)))))), &set))
	set.File = append(set.File, &descriptorpb.FileDescriptorProto{
		Name:        new("peers.proto"),
		Package:     new("peers"),
		MessageType: []*descriptorpb.DescriptorProto{{Name: new("Unregistered")}},
	})
	for _, file := range set.File {
		if file.GetPackage() != "google.protobuf" {
			addFutureField(file.MessageType)
		}
	}
	files := must(protodesc.FileOptions{AllowUnresolvable: true}.NewFiles(&set))
	files.RangeFiles(func(file protoreflect.FileDescriptor) bool {
		registerMissing(file.Messages())
		return true
	})
	return schema{dynamicpb.NewTypes(files)}
}

// addFutureField gives each message a field that no receiver knows, so that JSON can put an unknown field on the wire.
func addFutureField(messages []*descriptorpb.DescriptorProto) {
	for _, message := range messages {
		if message.GetOptions().GetMapEntry() {
			continue
		}
		message.Field = append(message.Field, &descriptorpb.FieldDescriptorProto{
			Name:   new("future_field"),
			Number: new(int32(protowire.FirstReservedNumber - 1)),
			Label:  descriptorpb.FieldDescriptorProto_LABEL_OPTIONAL.Enum(),
			Type:   descriptorpb.FieldDescriptorProto_TYPE_STRING.Enum(),
		})
		addFutureField(message.NestedType)
	}
}

// The REST gateway looks the type of each Any up in the global registry.
func registerMissing(messages protoreflect.MessageDescriptors) {
	for i := range messages.Len() {
		message := messages.Get(i)
		if _, err := protoregistry.GlobalTypes.FindMessageByName(message.FullName()); err != nil {
			check(protoregistry.GlobalTypes.RegisterMessage(dynamicpb.NewMessageType(message)))
		}
		registerMissing(message.Messages())
	}
}

func (s schema) FindMessageByURL(url string) (protoreflect.MessageType, error) {
	if known, err := s.Types.FindMessageByURL(url); err == nil {
		return known, nil
	}
	return s.FindMessageByName("peers.Unregistered")
}

// pack encodes a resource given as proto3 JSON, or as "@type" and base64 "@bytes".
func (s schema) pack(resource json.RawMessage) (*anypb.Any, error) {
	var raw struct {
		Type  string `json:"@type"`
		Bytes []byte `json:"@bytes"`
	}
	if err := json.Unmarshal(resource, &raw); err != nil || raw.Bytes != nil {
		return &anypb.Any{TypeUrl: raw.Type, Value: raw.Bytes}, err
	}
	packed := &anypb.Any{}
	return packed, protojson.UnmarshalOptions{Resolver: s}.Unmarshal(resource, packed)
}

// Writes the descriptors of the pinned Linkerd API module, with their imports, to standard output.
package main

import (
	"log"
	"os"

	"github.com/linkerd/linkerd2-proxy-api/go/destination"
	"github.com/linkerd/linkerd2-proxy-api/go/identity"
	"github.com/linkerd/linkerd2-proxy-api/go/inbound"
	"github.com/linkerd/linkerd2-proxy-api/go/outbound"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// The identity API imports its own copy of Timestamp, under a path that no Go package registers.
const vendoredTimestamp = "google/protobuf/timestamp/timestamp.proto"

func main() {
	set := &descriptorpb.FileDescriptorSet{}
	seen := map[string]bool{}
	var add func(file protoreflect.FileDescriptor)
	add = func(file protoreflect.FileDescriptor) {
		if seen[file.Path()] {
			return
		}
		seen[file.Path()] = true
		descriptor := protodesc.ToFileDescriptorProto(file)
		for i := range descriptor.Dependency {
			imported := file.Imports().Get(i).FileDescriptor
			if imported.Path() == vendoredTimestamp {
				imported = timestamppb.File_google_protobuf_timestamp_proto
				descriptor.Dependency[i] = imported.Path()
			}
			add(imported)
		}
		set.File = append(set.File, descriptor)
	}
	add(destination.File_destination_proto)
	add(identity.File_identity_proto)
	add(inbound.File_inbound_proto)
	add(outbound.File_outbound_proto)

	bytes, err := proto.Marshal(set)
	if err == nil {
		_, err = os.Stdout.Write(bytes)
	}
	if err != nil {
		log.Fatal(err)
	}
}

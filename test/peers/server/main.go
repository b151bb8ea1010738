// A control plane for the peer tests, driven by ../support. It listens on loopback only.
package main

import (
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"

	"google.golang.org/grpc"
)

type options struct {
	Descriptors string
	Port        int
	RestPort    int
	Ads         bool
	HeartbeatMs int
	TLS         *keyPair
	ClientCA    string
	Token       string
}

// Usage: server snapshot|scripted|certificate, with one JSON object of options on stdin. Answers with one on stdout.
func main() {
	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	input.DisallowUnknownFields()
	mode := os.Args[1]
	if mode == "certificate" {
		var request certificateRequest
		check(input.Decode(&request))
		check(output.Encode(issue(request)))
		return
	}

	var opts options
	check(input.Decode(&opts))
	schema := loadSchema(opts.Descriptors)
	server := grpc.NewServer(opts.grpcSecurity()...)
	control := http.NewServeMux()
	requests := &requestLog{}
	handle(control, "requests", func(*http.Request, struct{}) (any, error) { return requests.all(), nil })

	ports := map[string]int{}
	serve := func(name string, port int, accept func(net.Listener) error) {
		listener := must(net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)))
		ports[name] = listener.Addr().(*net.TCPAddr).Port
		go func() { check(accept(listener)) }()
	}
	if mode == "scripted" {
		registerScripted(server, control, schema, requests)
	} else {
		gateway := registerSnapshots(server, control, schema, requests, opts)
		serve("restPort", opts.RestPort, func(l net.Listener) error { return opts.serveSecurely(l, gateway) })
	}
	serve("port", opts.Port, server.Serve)
	serve("controlPort", 0, func(l net.Listener) error { return http.Serve(l, control) })
	check(output.Encode(ports))

	// Stdin closes when the test process dies, however it dies.
	must(io.Copy(io.Discard, os.Stdin))
}

// handle adds a control command that takes and returns JSON.
func handle[In any](control *http.ServeMux, name string, run func(*http.Request, In) (any, error)) {
	control.HandleFunc("POST /"+name, func(w http.ResponseWriter, r *http.Request) {
		var in In
		var out any
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		err := decoder.Decode(&in)
		if err == nil {
			out, err = run(r, in)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Write(must(json.Marshal(out)))
	})
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

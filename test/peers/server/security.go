package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

const tokenRefusal = "missing or wrong bearer token"

func (o options) tlsConfig() *tls.Config {
	config := &tls.Config{Certificates: []tls.Certificate{o.TLS.parse()}}
	if o.ClientCA != "" {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.ClientCAs = x509.NewCertPool()
		config.ClientCAs.AppendCertsFromPEM([]byte(o.ClientCA))
	}
	return config
}

func (o options) admits(authorization []string) bool {
	return o.Token == "" || slices.Contains(authorization, "Bearer "+o.Token)
}

func (o options) grpcSecurity() []grpc.ServerOption {
	refusal := func(ctx context.Context) error {
		if o.admits(metadata.ValueFromIncomingContext(ctx, "authorization")) {
			return nil
		}
		return status.Error(codes.Unauthenticated, tokenRefusal)
	}
	security := []grpc.ServerOption{
		grpc.StreamInterceptor(func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
			if err := refusal(stream.Context()); err != nil {
				return err
			}
			return next(server, stream)
		}),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
			if err := refusal(ctx); err != nil {
				return nil, err
			}
			return next(ctx, request)
		}),
	}
	if o.TLS != nil {
		security = append(security, grpc.Creds(credentials.NewTLS(o.tlsConfig())))
	}
	return security
}

func (o options) serveSecurely(listener net.Listener, next http.Handler) error {
	if o.TLS != nil {
		listener = tls.NewListener(listener, o.tlsConfig())
	}
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !o.admits(r.Header.Values("Authorization")) {
			http.Error(w, tokenRefusal, http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	}))
}

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/url"
	"time"
)

type keyPair struct {
	Cert string `json:"cert"`
	Key  string `json:"key"`
}

func (p keyPair) parse() tls.Certificate {
	return must(tls.X509KeyPair([]byte(p.Cert), []byte(p.Key)))
}

type certificateRequest struct {
	CommonName string
	URIs       []string
	DNS        []string
	IPs        []net.IP
	NotAfter   time.Time
	Issuer     *keyPair
}

// issue makes a certificate for both servers and clients or, with no issuer, a root.
func issue(request certificateRequest) keyPair {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: request.CommonName},
		DNSNames:              request.DNS,
		IPAddresses:           request.IPs,
		NotBefore:             time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC),
		NotAfter:              request.NotAfter,
		BasicConstraintsValid: true,
	}
	for _, uri := range request.URIs {
		template.URIs = append(template.URIs, must(url.Parse(uri)))
	}
	parent, signer := template, any(key)
	if request.Issuer == nil {
		template.IsCA, template.KeyUsage = true, x509.KeyUsageCertSign
	} else {
		issuer := request.Issuer.parse()
		parent, signer = issuer.Leaf, issuer.PrivateKey
		template.KeyUsage = x509.KeyUsageDigitalSignature
		template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	}
	return keyPair{
		Cert: armor("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer))),
		Key:  armor("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))),
	}
}

func armor(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

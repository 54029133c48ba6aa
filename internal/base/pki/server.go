package pki

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
)

// ServerTLS demands a client certificate from this authority.
//
// The server's own is signed for each handshake, which costs less than the handshake does. So it
// never runs out, and it always names the address that the client dialed, however often the bridge
// moves. It also names localhost and the given hosts. Its key never reaches the disk.
func (a *Authority) ServerTLS(hosts ...string) (*tls.Config, error) {
	key, _, err := newKey()
	if err != nil {
		return nil, err
	}
	clients := x509.NewCertPool()
	clients.AddCert(a.signer.Leaf)
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		ClientAuth: tls.RequireAndVerifyClientCert,
		ClientCAs:  clients,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			der, err := sign(serverTemplate(hello.Conn.LocalAddr(), hosts), leafLife, key, a.signer)
			return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
		},
	}, nil
}

func serverTemplate(dialed net.Addr, hosts []string) *x509.Certificate {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "provider"},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{"localhost"},
	}
	switch dialed := dialed.(type) {
	case *net.TCPAddr:
		template.IPAddresses = append(template.IPAddresses, dialed.IP)
	case *net.UnixAddr: // The autoscaler takes all before the colon of unix:///path for the host.
		template.DNSNames = append(template.DNSNames, "unix")
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if host != "" {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}

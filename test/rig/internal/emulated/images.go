//go:build linux

package emulated

import (
	"archive/zip"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"time"

	"k8s.io/client-go/util/cert"
)

type object = map[string]any

// serveImages answers on loopback for Ubuntu's image servers, under a certificate that it writes into a directory.
func serveImages(disk, certs string) error {
	products, err := catalogue(disk)
	if err != nil {
		return err
	}
	chain, key, err := cert.GenerateSelfSignedCertKey("cloud-images.ubuntu.com", nil, []string{"cdimage.ubuntu.com"})
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err := errors.Join(err, os.Mkdir(certs, 0o755), os.WriteFile(filepath.Join(certs, "images.pem"), chain, 0o644)); err != nil {
		return err
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:443", &tls.Config{Certificates: []tls.Certificate{pair}})
	if err != nil {
		return err
	}
	go func() { _ = http.Serve(listener, imageServer(disk, products)) }() // It serves until the process ends.
	return nil
}

// imageServer gives every stream the same catalogue. A write fails only if the daemon has hung up.
func imageServer(disk string, products object) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		switch path.Base(request.URL.Path) {
		case "index.json":
			_ = json.NewEncoder(w).Encode(object{"index": object{"images": object{"datatype": "image-downloads", "path": "products.json"}}})
		case "products.json":
			_ = json.NewEncoder(w).Encode(object{"products": products})
		case "stock.img":
			http.ServeFile(w, request, disk)
		case "blueprints.zip":
			_ = zip.NewWriter(w).Close()
		default: // The daemon launches nothing until it has the dates of the Ubuntu Core images.
			w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		}
	}
}

// catalogue offers the disk as 24.04, in the simplestreams format.
func catalogue(disk string) (object, error) {
	file, err := os.Open(disk)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	item := object{"path": "stock.img", "sha256": fmt.Sprintf("%x", hash.Sum(nil)), "size": size}
	return object{"stock": object{
		"arch": "amd64", "aliases": "24.04,default", "release": "noble", "release_title": "24.04 LTS", "supported": true,
		"versions": object{"20240425": object{"items": object{"disk1.img": item}}},
	}}, err
}

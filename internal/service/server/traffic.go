package server

import (
	"net/http"
	"sync/atomic"
	"time"
)

// unpackTime bounds our guess that a guest takes as long to unpack a layer as to download it.
const unpackTime = 3 * time.Second

// traffic counts the downloads that guests are making or unpacking.
type traffic struct{ downloads atomic.Int64 }

func (t *traffic) busy() bool { return t.downloads.Load() > 0 }

func (t *traffic) watch(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		began := time.Now()
		t.downloads.Add(1)
		defer func() { time.AfterFunc(min(time.Since(began), unpackTime), func() { t.downloads.Add(-1) }) }()
		handler.ServeHTTP(w, request)
	})
}

package registry

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"multipass-autoscaler/test/must"
)

var largeBlob = strings.Repeat("0123456789", 10_000)

// readStart fails unless the first bytes of a blob arrive.
func (c client) readStart(blob string, headers ...string) io.ReadCloser {
	c.t.Helper()
	response := c.start(http.MethodGet, blobURL(blob), "", headers...)
	c.t.Cleanup(func() { response.Body.Close() })
	_, err := io.CopyN(io.Discard, response.Body, 1000)
	must.Succeed(c.t, err)
	return response.Body
}

func expectRest(t *testing.T, content io.Reader, want string) {
	t.Helper()
	if got, err := io.ReadAll(content); err != nil || string(got) != want {
		t.Errorf("got %d bytes (%v), want %d that match", len(got), err, len(want))
	}
}

func expectBroken(t *testing.T, content io.Reader) {
	t.Helper()
	if _, err := io.Copy(io.Discard, content); err == nil {
		t.Error("the body looks complete")
	}
}

func TestClientsOfTwoCachesFollowOneDownload(t *testing.T) {
	origin, cache, node := newCaching(t, roomy)
	// It has only the directory in common with the first, as another process would.
	otherNode := origin.node(origin.trust(NewCache(CacheOptions{Dir: cache.dir.path, Limit: roomy})))
	release := origin.hold(largeBlob, largeBlob)
	first, second, third := node.readStart(largeBlob), node.readStart(largeBlob), otherNode.readStart(largeBlob)
	resumed, ranged := otherNode.readStart(largeBlob, "Range", "bytes=5-"), node.readStart(largeBlob, "Range", "bytes=3-2002")
	first.Close()
	_, err := cache.Clear()
	must.Succeed(t, err)
	release()
	expectRest(t, second, largeBlob[1000:])
	expectRest(t, third, largeBlob[1000:])
	expectRest(t, resumed, largeBlob[1005:])
	expectRest(t, ranged, largeBlob[1003:2003])
	settle(t, cache)
	equal(t, "the end", node.expect(http.StatusPartialContent, http.MethodGet, blobURL(largeBlob), "", "Range", "bytes=99997-").body, "789")
	equal(t, "downloads", origin.count("GET"), 1)
}

func TestSimultaneousFirstPullsFetchEachPartOnce(t *testing.T) {
	origin, cache, _ := newCaching(t, roomy)
	app := newImage(largeBlob, "small")
	origin.publish("1", app)
	t.Run("nodes", func(t *testing.T) {
		for range 8 {
			node := origin.node(origin.trust(NewCache(CacheOptions{Dir: cache.dir.path, Limit: roomy})))
			t.Run("pull", func(t *testing.T) {
				t.Parallel()
				node.t = t
				node.pull("1", app)
			})
		}
	})
	equal(t, "downloads", origin.count("GET"), len(app.parts()))
}

func TestAFailedDownloadNeverLooksComplete(t *testing.T) {
	for title, sent := range map[string]string{"wrong": "X" + largeBlob[1:], "short": largeBlob[:len(largeBlob)-1]} {
		t.Run(title, func(t *testing.T) {
			origin, cache, node := newCaching(t, roomy)
			release := origin.hold(largeBlob, sent)
			whole, ranged := node.readStart(largeBlob), node.readStart(largeBlob, "Range", "bytes=0-1999")
			release()
			expectBroken(t, whole)
			expectBroken(t, ranged)
			// A client that resumes must be refused outright, or it would never go to the registry.
			node.expect(http.StatusBadGateway, http.MethodGet, blobURL(largeBlob), "", "Range", "bytes=99999-")
			settle(t, cache)
			equal(t, "files", strings.Join(filesIn(cache.dir.path), " "), lockFile)
		})
	}
}

func TestAnEmptyAnswerIsNotTheBlob(t *testing.T) {
	origin, _, node := newCaching(t, roomy)
	origin.override(sum("layer").String(), answerWith(http.StatusOK, nil))
	node.expect(http.StatusBadGateway, http.MethodGet, blobURL("layer"), "")
}

func TestAStalledDownloadIsGivenUp(t *testing.T) {
	origin, cache, node := newCaching(t, roomy)
	cache.upstream.stallTimeout = time.Second
	origin.hold(largeBlob, largeBlob)
	expectBroken(t, node.readStart(largeBlob))
	origin.override(sum("layer").String(), neverAnswer)
	node.expect(http.StatusBadGateway, http.MethodGet, blobURL("layer"), "")
	settle(t, cache)
}

func TestADownloadCountsInFullAgainstTheLimit(t *testing.T) {
	origin, _, node := newCaching(t, int64(len(largeBlob))+4)
	origin.publish("1", newImage("layer"))
	release := origin.hold(largeBlob, largeBlob)
	content := node.readStart(largeBlob)
	node.expect(http.StatusNotFound, http.MethodGet, blobURL("layer"), "")
	release()
	expectRest(t, content, largeBlob[1000:])
}

func TestWhatAKilledProcessLeftIsNeitherServedNorKept(t *testing.T) {
	origin, cache, node := newCaching(t, roomy)
	origin.publish("1", newImage(largeBlob))
	for _, blob := range []string{largeBlob, "never asked for again"} {
		must.Succeed(t, os.WriteFile(cache.dir.join(partName(about(blob, ""))), make([]byte, len(blob)/2), 0o600))
		must.Succeed(t, os.WriteFile(cache.dir.join(stem(sum(blob))+claimSuffix), nil, 0o600))
	}
	doomed := flock.New(cache.dir.join(stem(sum(largeBlob)) + claimSuffix))
	must.Succeed(t, doomed.Lock())
	following := node.readStart(largeBlob)
	must.Succeed(t, doomed.Close())
	expectBroken(t, following)
	node.expectContent(blobURL(largeBlob), largeBlob)
	settle(t, cache)
	equal(t, "files besides the lock", len(filesIn(cache.dir.path))-1, 1)
}

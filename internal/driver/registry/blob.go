package registry

import (
	_ "crypto/sha256" // go-digest leaves it to its callers to link a hash.
	"errors"
	"io"
	"os"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

const (
	blobSuffix = ".blob"
	partSuffix = ".part"
)

var errWrongDigest = errors.New("the content does not match its digest")

type descriptor = ocispec.Descriptor

// stem spells a digest as a file name, which on Windows cannot have a colon.
func stem(id digest.Digest) string { return strings.Replace(id.String(), ":", "-", 1) }

// blobFile is an open file and the blob that it holds, or will hold.
type blobFile struct {
	*os.File
	self descriptor
}

// openFile goes through os.Root, with which Windows lets others rename or remove a file that is open.
func openFile(dir, name string, id digest.Digest) (blobFile, error) {
	file, err := os.OpenInRoot(dir, name)
	if err != nil {
		return blobFile{}, err
	}
	info, err := file.Stat()
	if err != nil {
		return blobFile{}, errors.Join(err, file.Close())
	}
	return blobFile{file, descriptor{MediaType: "application/octet-stream", Digest: id, Size: info.Size()}}, nil
}

func (f blobFile) section(asked span) body {
	asked = asked.within(f.self.Size)
	return body{io.NewSectionReader(f, asked.start, asked.end-asked.start), f, f.self}
}

// span is a range of bytes that leaves out its end. A negative end is the blob's.
type span struct{ start, end int64 }

var everything = span{0, -1}

func (s span) within(size int64) span {
	if s.end < 0 || s.end > size {
		s.end = size
	}
	return span{min(s.start, s.end), s.end}
}

// body is some or all of a blob, with the description of the whole.
type body struct {
	io.Reader
	io.Closer
	self descriptor
}

func (b body) Descriptor() descriptor { return b.self }

// verifier withholds a blob's last bytes unless its digest is right, so a wrong blob never looks complete.
type verifier struct {
	source  io.Reader
	left    int64
	hash    digest.Verifier
	onWrong func()
}

func verify(source io.Reader, blob descriptor, onWrong func()) (io.Reader, error) {
	hash := blob.Digest.Verifier()
	if blob.Size == 0 && !hash.Verified() {
		onWrong()
		return nil, errWrongDigest
	}
	return &verifier{source, blob.Size, hash, onWrong}, nil
}

func (v *verifier) Read(p []byte) (int, error) {
	if v.left == 0 {
		return 0, io.EOF
	}
	n, err := v.source.Read(p[:min(int64(len(p)), v.left)])
	_, _ = v.hash.Write(p[:n])
	switch v.left -= int64(n); {
	case v.left == 0 && v.hash.Verified():
		return n, nil
	case v.left == 0:
		v.onWrong()
		return 0, errWrongDigest
	case errors.Is(err, io.EOF):
		return n, io.ErrUnexpectedEOF
	}
	return n, err
}

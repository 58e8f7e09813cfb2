// Package files opens inputs and replaces outputs in the same way for every
// command.
package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var gzipMagic = []byte{0x1f, 0x8b}

type input struct {
	io.Reader
	io.Closer
}

// OpenText opens a text file that may be gzipped or start with a byte-order
// mark, and yields UTF-8.
func OpenText(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, cannot("open", path, err)
	}
	buffered := bufio.NewReader(file)
	var content io.Reader = buffered
	start, err := buffered.Peek(len(gzipMagic))
	if errors.Is(err, io.EOF) {
		err = nil
	}
	if bytes.Equal(start, gzipMagic) {
		content, err = gzip.NewReader(buffered)
	}
	if err != nil {
		return nil, errors.Join(cannot("read", path, err), file.Close())
	}
	return input{transform.NewReader(content, unicode.BOMOverride(transform.Nop)), file}, nil
}

// cannot names the user's path once, in place of the system call's own wording.
func cannot(verb, path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: cannot %s the file: %w", path, verb, err)
}

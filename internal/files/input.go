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
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

var gzipMagic = []byte{0x1f, 0x8b}

// readSize amortises a system call.
const readSize = 32 << 10

// bufferFor spares thousands of small files a full buffer each.
func bufferFor(file *os.File) int {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return readSize
	}
	return int(min(readSize, info.Size()+signatureBytes))
}

type input struct {
	io.Reader
	io.Closer
}

// Open opens a file, or Stdin, and unpacks it if it is gzipped.
func Open(path string) (io.ReadCloser, error) {
	file, closer := os.Stdin, io.Closer(io.NopCloser(nil))
	if path != Stdin {
		named, err := os.Open(path)
		if err != nil {
			return nil, cannot("open", path, err)
		}
		file, closer = named, named
	}
	if err := guarding.Load().admitInput(path, file); err != nil {
		return nil, errors.Join(err, closer.Close())
	}
	content, err := unpack(bufio.NewReaderSize(file, bufferFor(file)))
	if err != nil {
		return nil, errors.Join(cannot("read", path, err), closer.Close())
	}
	return input{content, closer}, nil
}

// unpack undoes gzip, and refuses the formats that no command reads.
func unpack(content *bufio.Reader) (io.Reader, error) {
	start, err := content.Peek(signatureBytes)
	if bytes.HasPrefix(start, gzipMagic) {
		unzipped, zipErr := unzip(content)
		if zipErr != nil {
			return nil, zipErr
		}
		content = bufio.NewReaderSize(unzipped, signatureBytes)
		start, err = content.Peek(signatureBytes)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return content, refuseForeign(start)
}

// Real data shrink by a factor of 5 to 30, and gzip can reach 1,000. A file that
// passes both limits holds next to nothing. The free part is what the slowest
// reader gets through in seconds.
const (
	maxExpansion  = 200
	freeExpansion = 16 << 20
)

type counter struct {
	io.Reader
	bytes int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes += int64(n)
	return n, err
}

type unzipper struct {
	packed, unpacked counter
}

func unzip(packed io.Reader) (_ io.Reader, err error) {
	u := &unzipper{packed: counter{Reader: packed}}
	u.unpacked.Reader, err = gzip.NewReader(&u.packed)
	return u, err
}

func (u *unzipper) Read(p []byte) (int, error) {
	if u.unpacked.bytes > freeExpansion+maxExpansion*u.packed.bytes {
		return 0, fmt.Errorf("it expands to more than the limit of %d times its size; if it is real data, unpack it first", maxExpansion)
	}
	return u.unpacked.Read(p)
}

// cannot names the user's path once, in place of the system call's own wording.
func cannot(verb, path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: cannot %s the file: %w", path, verb, err)
}

package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// OpenText is Open for text in UTF-8, or in UTF-16 with a byte-order mark. It
// yields UTF-8. Bytes that were meant as UTF-8 pass unchecked, so that the
// caller can point at a bad one.
func OpenText(path string) (io.ReadCloser, error) { return OpenEncoded(path, "") }

// OpenEncoded is OpenText for a named encoding, as Decode takes it.
func OpenEncoded(path, encoding string) (io.ReadCloser, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	text, err := Decode(file, encoding)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return input{text, file}, nil
}

// Decode turns bytes into UTF-8. The encoding is a name such as windows-1252, or
// empty for UTF-8. A byte-order mark wins over it.
func Decode(source io.Reader, encoding string) (io.Reader, error) {
	var decoder transform.Transformer = transform.Nop
	if encoding != "" {
		named, err := htmlindex.Get(encoding)
		if err != nil {
			return nil, fmt.Errorf("unknown encoding %q; a usual one is windows-1252", encoding)
		}
		if named != unicode.UTF8 {
			decoder = named.NewDecoder()
		}
	}
	return transform.NewReader(source, &strict{Transformer: unicode.BOMOverride(decoder)}), nil
}

// strict fails where a decoder has put U+FFFD in place of bad bytes.
type strict struct {
	transform.Transformer
	lines int
}

func (s *strict) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = s.Transformer.Transform(dst, src, atEOF)
	good, _, replaced := bytes.Cut(dst[:nDst], []byte("\ufffd"))
	if replaced && !bytes.HasSuffix(src[:nSrc], dst[:nDst]) { // UTF-8 is only copied
		line := s.lines + bytes.Count(good, []byte{'\n'}) + 1
		return len(good), nSrc, fmt.Errorf("line %d has bytes that are no character in the file's encoding", line)
	}
	s.lines += bytes.Count(dst[:nDst], []byte{'\n'})
	return nDst, nSrc, err
}

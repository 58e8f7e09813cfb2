package files

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
)

func TestOpenTextRefusesAGzipBomb(t *testing.T) {
	var member bytes.Buffer
	w := gzip.NewWriter(&member)
	if _, err := w.Write(bytes.Repeat([]byte{'\n'}, 1<<22)); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "bomb.db")
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, bytes.Repeat(member.Bytes(), 256), 0o600); err != nil {
		t.Fatal(err)
	}
	text, err := OpenText(path)
	if err != nil {
		t.Fatal(err)
	}
	defer text.Close()
	if _, err := io.Copy(io.Discard, text); err == nil || !strings.Contains(err.Error(), "limit of 200 times") {
		t.Errorf("error = %v, want a refusal that names the limit", err)
	}
}

package files_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/athanor/athanor/internal/files"
)

func TestEncodings(t *testing.T) {
	for _, c := range []struct{ name, encoding, bytes, want, mistake string }{
		{"named", "windows-1252", "K\xf6ln", "Köln", ""},
		{"a UTF-8 mark wins", "windows-1252", "\ufeffKöln \ufffd", "Köln \ufffd", ""},
		{"a UTF-16 mark wins", "windows-1252", "\xff\xfeK\x00\xf6\x00", "Kö", ""},
		{"UTF-16 both marked and named", "utf-16", "\xfe\xff\x00K\x00\xf6", "Kö", ""},
		{"bad UTF-8 is left to the reader", "utf-8", "K\xf6ln \ufffd", "K\xf6ln \ufffd", ""},
		{"bad Shift JIS", "shift_jis", strings.Repeat("a\n", 9000) + "\x81 ", "", "line 9001 has bytes"},
		{"half a surrogate pair", "", "\xff\xfe\n\x00\x00\xd8a\x00", "", "line 2 has bytes"},
		{"half a unit of UTF-16", "", "\xff\xfea\x00b", "", "line 1 has bytes"},
	} {
		path := filepath.Join(t.TempDir(), "text")
		succeed(t, os.WriteFile(path, []byte(c.bytes), 0o666))
		file, err := files.OpenEncoded(path, c.encoding)
		succeed(t, err)
		got, err := io.ReadAll(file)
		succeed(t, file.Close())
		if c.mistake == "" && (err != nil || string(got) != c.want) || c.mistake != "" && (err == nil || !strings.Contains(err.Error(), c.mistake)) {
			t.Errorf("%s: got %.20q and %v", c.name, got, err)
		}
	}
}

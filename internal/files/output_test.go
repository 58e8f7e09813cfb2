package files_test

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/athanor/athanor/internal/files"
)

func content(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func succeed(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func expectText(t *testing.T, path, want string) {
	t.Helper()
	file, err := files.OpenText(path)
	succeed(t, err)
	defer file.Close()
	if got, err := io.ReadAll(file); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func TestFailedWriteChangesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, files.Write(t.Context(), "a", content("old")), files.CheckWritable("b"))
	broken := errors.New("broken")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, c := range []struct {
		write func(io.Writer) error
		want  error
	}{
		{func(io.Writer) error { return broken }, broken},
		{func(io.Writer) error { cancel(); return nil }, context.Canceled},
	} {
		err := files.WriteAll(ctx, files.Output{Path: "a", Write: content("new")}, files.Output{Path: "b", Write: c.write})
		if !errors.Is(err, c.want) {
			t.Errorf("got %v, want %v", err, c.want)
		}
		expectText(t, "a", "old")
		if left, _ := os.ReadDir("."); len(left) != 1 {
			t.Errorf("the folder holds %v", left)
		}
	}
}

func TestWriteKeepsLinksAndPermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links and modes are Unix's")
	}
	t.Chdir(t.TempDir())
	succeed(t, os.Mkdir("sub", 0o777), os.Symlink("../real", "sub/link"), os.Symlink("loop", "loop"))
	succeed(t, files.Write(t.Context(), "sub/link", content("first")))
	for _, mode := range []os.FileMode{0o600, 0o777} {
		succeed(t, os.Chmod("real", mode), files.Write(t.Context(), "sub/link", content("second")))
		expectText(t, "real", "second")
		if info, err := os.Stat("real"); err != nil || info.Mode() != mode {
			t.Errorf("mode %v was not kept", mode)
		}
	}
	if !files.Same("sub/link", "real") || files.CheckWritable("loop") == nil {
		t.Error("links were not followed")
	}
	if os.Geteuid() != 0 { // root may write anything
		succeed(t, os.Chmod("real", 0o444), os.Mkdir("locked", 0o555))
		if files.CheckWritable("real") == nil || files.CheckWritable("locked/new") == nil {
			t.Error("a read-only file or folder passed the check")
		}
	}
}

func TestWriteCompressesByName(t *testing.T) {
	path, text := t.TempDir()+"/a.db.gz", strings.Repeat("P(A)\n", 1000)
	succeed(t, files.Write(t.Context(), path, content(text)))
	expectText(t, path, text)
	if info, err := os.Stat(path); err != nil || info.Size() > 200 {
		t.Error("the file was not compressed")
	}
}

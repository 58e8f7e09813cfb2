//go:build unix

package files_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/athanor/athanor/internal/files"
)

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestNoNameLetsAnOutputReplaceAnInput(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, os.WriteFile("data", []byte("facts"), 0o666), os.Symlink("data", "soft"), os.Link("data", "hard"), os.Symlink(".", "here"))
	for _, name := range []string{"data", "./data", "soft", "hard", "here/data"} {
		release := files.Guard(files.Claim{Path: name, Updates: "model"})
		_, err := files.OpenText("data")
		expectError(t, err, "an input")
		release()

		release = files.Guard()
		expectText(t, "data", "facts")
		err = files.WriteAll(t.Context(), files.Output{Path: "new", Write: content("result")}, files.Output{Path: name, Write: content("result")})
		expectError(t, err, "an input")
		release()
	}
	expectText(t, "data", "facts")
	if _, err := os.Stat("new"); err == nil {
		t.Error("one output of a refused pair was written")
	}
}

func TestOnlyTheUpdatingOutputMayReplaceAModel(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, os.WriteFile("model", []byte("old"), 0o666))
	defer files.Guard(files.Claim{Path: "./model", Updates: "model"})()
	expectText(t, "model", "old")
	succeed(t, files.Write(t.Context(), "./model", content("new")))
	expectText(t, "model", "new")

	// An interrupted run may go on from its partial model, and save a newer one there.
	defer files.Guard(files.Claim{Path: "learned", Updates: "model"})()
	expectText(t, "model", "new")
	succeed(t, files.Write(t.Context(), "model", content("newer")))

	defer files.Guard(files.Claim{Path: "learned", Updates: "model"}, files.Claim{Path: "model"})()
	_, err := files.OpenText("model")
	expectError(t, err, "model is an input")
}

func TestTwoOutputsCannotShareAFile(t *testing.T) {
	t.Chdir(t.TempDir())
	err := files.WriteAll(t.Context(), files.Output{Path: "a", Write: content("1")}, files.Output{Path: "./a", Write: content("2")})
	expectError(t, err, "two outputs would both be ./a")
}

func TestReplacedFileKeepsOwnerAndGroup(t *testing.T) {
	path := filepath.Join(t.TempDir(), "shared")
	succeed(t, os.WriteFile(path, nil, 0o660))
	if os.Chown(path, 1234, 5678) != nil {
		t.Skip("only root can give a file away")
	}
	succeed(t, files.Write(t.Context(), path, content("new")))
	info, err := os.Stat(path)
	succeed(t, err)
	if ids := info.Sys().(*syscall.Stat_t); ids.Uid != 1234 || ids.Gid != 5678 {
		t.Errorf("the file belongs to %d:%d", ids.Uid, ids.Gid)
	}
}

func TestWriteClearsOnlyItsOwnDeadTemporaries(t *testing.T) {
	t.Chdir(t.TempDir())
	temporaries := func() []string {
		names, err := filepath.Glob(".*.tmp")
		succeed(t, err)
		return names
	}
	// leave makes a file with the name of an output's temporary one, which no process holds.
	leave := func(output string) string {
		var name string
		succeed(t, files.Write(t.Context(), output, func(io.Writer) error {
			name = temporaries()[0]
			return nil
		}))
		return name
	}
	ofA, ofB := leave("a"), leave("b")
	succeed(t, os.WriteFile(ofA, nil, 0o666), os.WriteFile(ofB, nil, 0o666))
	succeed(t, files.Write(t.Context(), "a", func(w io.Writer) error {
		succeed(t, files.Write(t.Context(), "a", content("meanwhile")))
		return content("last")(w)
	}))
	expectText(t, "a", "last")
	if left := temporaries(); len(left) != 1 || left[0] != ofB {
		t.Errorf("%v are left, want only %s", left, ofB)
	}
}

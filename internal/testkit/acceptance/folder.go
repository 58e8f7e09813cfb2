package acceptance

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Root is the top of the checkout, for a test that starts anywhere in it.
var Root = func() string {
	folder, _ := os.Getwd()
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			break
		}
	}
	return folder
}()

// Folder is a test's scratch folder, in which it runs programs. Its methods end the
// test if they fail.
type Folder struct {
	t    testing.TB
	Path string
}

// Files holds the text of each file by its name.
type Files map[string]string

// NewFolder returns a folder with the given files.
func NewFolder(t testing.TB, files Files) Folder {
	f := Folder{t, t.TempDir()}
	for name, text := range files {
		f.Write(name, text)
	}
	return f
}

// CopyFolder returns a copy of a folder, whose path starts at Root.
func CopyFolder(t testing.TB, path string) Folder {
	f := NewFolder(t, nil)
	f.check(os.CopyFS(f.Path, os.DirFS(filepath.Join(Root, path))))
	return f
}

// PublishedData returns a copy of a folder of other people's data, which the
// project does not hold. It skips the test if that is absent.
func PublishedData(t testing.TB, name string) Folder {
	path := filepath.Join("..", "shared", "data", "mln", name)
	if _, err := os.Stat(filepath.Join(Root, path)); err != nil {
		t.Skip(err)
	}
	return CopyFolder(t, path)
}

// EachCase runs a parallel subtest in a copy of each case of a set in
// testdata/conformance.
func EachCase(t *testing.T, set string, test func(t *testing.T, name string, f Folder)) {
	set = filepath.Join("testdata", "conformance", set)
	cases, err := filepath.Glob(filepath.Join(Root, set, "*", "args"))
	if err != nil || len(cases) == 0 {
		t.Fatal("no cases in ", set, err)
	}
	for _, args := range cases {
		name := filepath.Base(filepath.Dir(args))
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name, CopyFolder(t, filepath.Join(set, name)))
		})
	}
}

// Checkout returns the checkout itself, for running the go command. It looks at
// every source file, because a cached test result knows only the files that the
// test's own process has seen.
func Checkout(t testing.TB) Folder {
	f := Folder{t, Root}
	f.check(filepath.WalkDir(Root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "testdata", "out"}, entry.Name()):
			return fs.SkipDir
		case filepath.Ext(path) == ".go":
			_, err = os.Stat(path)
		}
		return err
	}))
	return f
}

// Build compiles commands of the checkout, and returns the folder that holds them.
func Build(t testing.TB, commands ...string) string {
	bin := t.TempDir()
	args := []string{"build", "-o", bin}
	for _, name := range commands {
		args = append(args, "./cmd/"+name)
	}
	Checkout(t).Run("go", "", args...)
	return bin
}

func (f Folder) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// Write makes or replaces a file.
func (f Folder) Write(name, text string) {
	f.t.Helper()
	f.check(os.WriteFile(filepath.Join(f.Path, name), []byte(text), 0o666))
}

// Read returns the text of a file.
func (f Folder) Read(name string) string {
	f.t.Helper()
	text, err := os.ReadFile(filepath.Join(f.Path, name))
	f.check(err)
	return string(text)
}

// Has reports whether a file exists.
func (f Folder) Has(name string) bool {
	_, err := os.Stat(filepath.Join(f.Path, name))
	return err == nil
}

// Command prepares a program with the words of a line, and then further arguments.
func (f Folder) Command(program, line string, more ...string) *exec.Cmd {
	command := exec.CommandContext(f.t.Context(), program, append(strings.Fields(line), more...)...)
	command.Dir = f.Path
	return command
}

// Start starts a Command whose log must begin with some text. It returns once the first line
// has come, with the rest of the log.
func (f Folder) Start(program, line, first string) (*exec.Cmd, io.Reader) {
	f.t.Helper()
	command := f.Command(program, line)
	pipe, err := command.StderrPipe()
	f.check(err)
	f.check(command.Start())
	log := bufio.NewReader(pipe)
	if line, _ := log.ReadString('\n'); !strings.HasPrefix(line, first) {
		f.t.Errorf("the log starts with %q", line)
	}
	return command, log
}

// Run runs a Command that must succeed, and returns all that it printed. Users'
// scripts take the word ERROR for a failure, so that must not be among it.
func (f Folder) Run(program, line string, more ...string) string {
	f.t.Helper()
	command := f.Command(program, line, more...)
	log, err := command.CombinedOutput()
	if err != nil || strings.Contains(string(log), "ERROR") {
		f.t.Fatalf("%v: %v\n%s", command.Args, err, log)
	}
	return string(log)
}

// Refuse runs a Command that must fail with an ERROR line and each of the given
// texts. It returns all that was printed.
func (f Folder) Refuse(program, line string, texts ...string) string {
	f.t.Helper()
	log, err := f.Command(program, line).CombinedOutput()
	if _, failed := errors.AsType[*exec.ExitError](err); !failed {
		f.t.Fatalf("%s %s did not fail: %v\n%s", program, line, err, log)
	}
	Mentions(f.t, string(log), append(texts, "ERROR: ")...)
	return string(log)
}

// Mentions checks that a log or a file has each of the texts.
func Mentions(t testing.TB, log string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(log, text) {
			t.Errorf("%q is not in:\n%s", text, log)
		}
	}
}

// Lines turns the items of a short file, written on one line between semicolons,
// into lines.
func Lines(items string) string { return strings.ReplaceAll(items, "; ", "\n") + "\n" }

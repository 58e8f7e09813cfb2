package files

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/natefinch/atomic"
)

// Stdout is the path that stands for standard output.
const Stdout = "-"

// writeBufferBytes is also how much is written between checks of the context.
const writeBufferBytes = 256 << 10

// Output is a file to be written.
type Output struct {
	Path string
	// Write produces the content. The writer is buffered and remembers its
	// first error, so Write need not check each call.
	Write func(w io.Writer) error
}

// Write replaces the file at path with what write produces. If anything fails
// or ctx ends, the old file stays as it was. To save partial work after an
// interrupt, pass context.WithoutCancel(ctx).
//
// A replaced file keeps its permissions, and its owner and group where the user
// may set them. A symbolic link keeps pointing to it. Stdout, pipes and devices
// are written in place. A path that ends in .gz is compressed.
func Write(ctx context.Context, path string, write func(w io.Writer) error) error {
	return WriteAll(ctx, Output{path, write})
}

// WriteAll is Write for files that belong together: none is replaced until all
// are complete.
func WriteAll(ctx context.Context, outputs ...Output) error {
	targets, err := targetsOf(outputs)
	if err != nil {
		return err
	}
	clearLeftovers(targets)
	var complete []*destination
	for _, output := range outputs {
		d, err := create(output.Path)
		if err != nil {
			return cannot("write", output.Path, err)
		}
		defer d.discard()
		if err := d.fill(ctx, output.Write); err != nil {
			return err
		}
		complete = append(complete, d)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, d := range complete {
		if d.target == "" {
			continue
		}
		if err := atomic.ReplaceFile(d.file.Name(), d.target); err != nil {
			return cannot("replace", d.path, err)
		}
	}
	return nil
}

// targetsOf returns the files that the outputs replace. None may be an input,
// or be replaced twice.
func targetsOf(outputs []Output) ([]string, error) {
	var targets []string
	taken := map[string]bool{}
	for _, output := range outputs {
		if err := guarding.Load().admitOutput(output.Path); err != nil {
			return nil, err
		}
		if IsStream(output.Path) {
			continue
		}
		target, err := resolve(output.Path)
		if err != nil {
			return nil, cannot("write", output.Path, err)
		}
		if taken[target] {
			return nil, fmt.Errorf("two outputs would both be %s; give one another name", output.Path)
		}
		taken[target] = true
		targets = append(targets, target)
	}
	return targets, nil
}

// CheckWritable returns the error that Write would meet on opening path. It
// changes nothing, so a command can call it before long work.
func CheckWritable(path string) error {
	if IsStream(path) {
		return nil // opening a named pipe would wait for its reader, and then end it
	}
	d, err := create(path)
	if err != nil {
		return cannot("write", path, err)
	}
	d.discard()
	return nil
}

// Same reports whether writing to one path would replace the other.
func Same(a, b string) bool {
	if IsStream(a) || IsStream(b) {
		return false
	}
	a, errA := resolve(a)
	b, errB := resolve(b)
	return errA == nil && errB == nil && a == b
}

// destination is an open output.
type destination struct {
	path string
	file *os.File
	// target is the file that the temporary one will replace. It is empty for
	// a stream.
	target string
}

func create(path string) (*destination, error) {
	if file := standardStream(path); file != nil {
		return &destination{path: path, file: file}, nil
	}
	if IsStream(path) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		return &destination{path: path, file: file}, err
	}
	target, err := resolve(path)
	if err != nil {
		return nil, err
	}
	old, err := statWritable(target)
	if err != nil {
		return nil, err
	}
	file, err := createTemporary(target, old)
	if err != nil {
		return nil, err
	}
	return &destination{path: path, file: file, target: target}, nil
}

// statWritable describes an existing file, or returns nil if there is none. It
// refuses a read-only file, which a rename would replace all the same.
func statWritable(path string) (fs.FileInfo, error) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Stat()
}

// standardStream returns standard output or error if path names it. Going
// through the open descriptor keeps what the shell has already written there.
func standardStream(path string) *os.File {
	if path == Stdout {
		return os.Stdout
	}
	if info, err := os.Stat(path); err == nil {
		for _, file := range []*os.File{os.Stdout, os.Stderr} {
			if open, err := file.Stat(); err == nil && os.SameFile(info, open) {
				return file
			}
		}
	}
	return nil
}

// IsStream reports whether path is written in place: Stdout, a pipe or a device.
func IsStream(path string) bool {
	if standardStream(path) != nil {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && (!info.Mode().IsRegular() || strings.HasPrefix(path, "/dev/fd/"))
}

// maxLinks is the longest chain of symbolic links that Linux follows.
const maxLinks = 40

// resolve follows symbolic links to the absolute path of a file that need not
// exist yet.
func resolve(path string) (string, error) {
	for range maxLinks {
		folder, name := filepath.Split(path)
		if name == "" {
			return "", errors.New("the path has no file name")
		}
		folder, err := filepath.EvalSymlinks(folder + ".")
		if errors.Is(err, fs.ErrNotExist) {
			return "", errors.New("its folder does not exist")
		}
		if err != nil {
			return "", err
		}
		link, err := os.Readlink(filepath.Join(folder, name))
		if err != nil {
			return filepath.Abs(filepath.Join(folder, name))
		}
		path = link
		if !filepath.IsAbs(link) {
			path = folder + string(filepath.Separator) + link
		}
	}
	return "", errors.New("too many symbolic links")
}

func (d *destination) fill(ctx context.Context, write func(io.Writer) error) error {
	var sink io.WriteCloser = fileSink{ctx, d}
	if isGzipName(d.path) {
		sink = gzip.NewWriter(sink)
	}
	buffered := bufio.NewWriterSize(sink, writeBufferBytes)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	if err := sink.Close(); err != nil || d.target == "" {
		return err
	}
	// A network file system may report a full disk only now.
	err := d.file.Sync()
	if err == nil {
		err = d.file.Close()
	}
	if err != nil {
		return cannot("write", d.path, err)
	}
	return nil
}

// discard releases the destination, and removes its temporary file if that has
// not been renamed.
func (d *destination) discard() {
	if d.file != os.Stdout && d.file != os.Stderr {
		d.file.Close()
	}
	if d.target != "" {
		removeTemporary(d.file.Name())
	}
}

// fileSink stops when its context ends, and puts the user's path in errors.
type fileSink struct {
	ctx context.Context
	to  *destination
}

func (s fileSink) Write(data []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.to.file.Write(data)
	if err != nil {
		return n, cannot("write", s.to.path, err)
	}
	return n, nil
}

func (fileSink) Close() error { return nil }

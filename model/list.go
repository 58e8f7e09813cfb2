package model

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/internal/memory"
)

// maxListBytes bounds a file of paths. It holds a million long ones.
const maxListBytes = 64 << 20

// bytesPerPath covers the copies of a path that loading makes.
const bytesPerPath = 200

// ReadList returns the paths in a file that has one on each line.
// A relative path is looked up in the working directory, and then beside the list.
func ReadList(path string) ([]string, error) {
	file, err := files.OpenText(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxListBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: cannot read the file: %w", path, err)
	}
	if len(text) > maxListBytes {
		return nil, fmt.Errorf("%s: the list is longer than the limit of %d MB", path, maxListBytes>>20)
	}
	if err := memory.Check(float64(bytes.Count(text, []byte("\n")))*bytesPerPath, "reading the files listed in %s", path); err != nil {
		return nil, err
	}
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	var paths []string
	for line := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == '\n' || r == '\r' }) {
		listed := strings.TrimSpace(line)
		if listed == "" {
			continue
		}
		if beside := filepath.Join(filepath.Dir(path), listed); beside != listed && !exists(listed) && exists(beside) {
			listed = beside
		}
		paths = append(paths, listed)
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s: the list names no database", path)
	}
	return paths, nil
}

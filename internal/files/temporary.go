package files

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// temporaries holds the names of unfinished files. It is global because a
// signal, too, concerns the whole process.
var temporaries sync.Map

// Abandon removes the temporary files of all writes in progress. It is for a
// process that is about to exit without waiting for them.
func Abandon() {
	for name := range temporaries.Range {
		os.Remove(name.(string))
	}
}

// A temporary file lies beside its target. Its name is the target's stamp, a
// period, random letters and this ending.
const temporaryEnding = ".tmp"

// stamp has the same length for any name, which may already be as long as names can be.
func stamp(target string) string {
	sum := sha256.Sum256([]byte(filepath.Base(target)))
	return fmt.Sprintf(".athanor-%x", sum[:6])
}

// createTemporary makes the file that will replace target. old describes the
// target, and is nil if there is none yet.
func createTemporary(target string, old fs.FileInfo) (*os.File, error) {
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = 0o600 // until it has the old file's group
	}
	name := filepath.Join(filepath.Dir(target), stamp(target)+"."+rand.Text()[:12]+temporaryEnding)
	temporaries.Store(name, nil)
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		temporaries.Delete(name)
		return nil, err
	}
	markInUse(file)
	if old != nil {
		inherit(file, old)
	}
	return file, nil
}

func removeTemporary(name string) {
	os.Remove(name)
	temporaries.Delete(name)
}

// clearLeftovers removes the temporary files that killed processes left for the targets.
func clearLeftovers(targets []string) {
	stamps := map[string]map[string]bool{}
	for _, target := range targets {
		folder := filepath.Dir(target)
		if stamps[folder] == nil {
			stamps[folder] = map[string]bool{}
		}
		stamps[folder][stamp(target)] = true
	}
	for folder, wanted := range stamps {
		entries, _ := os.ReadDir(folder) // a folder that cannot be listed may still be written
		for _, entry := range entries {
			stem, isTemporary := strings.CutSuffix(entry.Name(), temporaryEnding)
			if isTemporary && entry.Type().IsRegular() && wanted[strings.TrimSuffix(stem, filepath.Ext(stem))] {
				removeUnlessInUse(filepath.Join(folder, entry.Name()))
			}
		}
	}
}

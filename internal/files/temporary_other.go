//go:build !unix

package files

import (
	"io/fs"
	"os"
)

// markInUse has nothing to do: Windows does not remove a file that is open.
func markInUse(*os.File) {}

func removeUnlessInUse(name string) { os.Remove(name) }

func inherit(file *os.File, old fs.FileInfo) {
	_ = file.Chmod(old.Mode().Perm()) // some file systems have no modes
}

//go:build unix

package files

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// lock takes a lock that ends when the file is closed or its process dies.
func lock(file *os.File) error { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) }

func markInUse(file *os.File) {
	_ = lock(file) // some file systems have no locks
}

func removeUnlessInUse(name string) {
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer file.Close()
	if !errors.Is(lock(file), unix.EWOULDBLOCK) {
		os.Remove(name)
	}
}

// inherit gives a file the owner, group and permissions of an old one, as far
// as the user's rights and the file system allow.
func inherit(file *os.File, old fs.FileInfo) {
	const unchanged = -1
	mode, ids := old.Mode().Perm(), old.Sys().(*syscall.Stat_t)
	if file.Chown(unchanged, int(ids.Gid)) != nil {
		// Another group gets no more than everybody had.
		mode &^= 0o070 &^ (mode << 3)
	}
	_ = file.Chmod(mode)
	_ = file.Chown(int(ids.Uid), unchanged)
}

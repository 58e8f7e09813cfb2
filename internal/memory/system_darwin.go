package memory

import "golang.org/x/sys/unix"

// systemRooms counts all physical memory, because macOS compresses and swaps
// other programs' pages to make room, and does not enforce ulimit -v.
func systemRooms(h heap) []room {
	total, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return nil
	}
	return []room{{int64(total) - h.used, "physical memory"}}
}

package memory

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// memoryStatus is the system's MEMORYSTATUSEX.
type memoryStatus struct {
	length, _            uint32
	_, availablePhysical uint64
	_, availableCommit   uint64
	_                    [3]uint64
}

var globalMemoryStatus = windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx")

func systemRooms(h heap) []room {
	status := memoryStatus{length: uint32(unsafe.Sizeof(memoryStatus{}))}
	if ok, _, _ := globalMemoryStatus.Call(uintptr(unsafe.Pointer(&status))); ok == 0 {
		return nil
	}
	return []room{
		{int64(status.availablePhysical) + h.free, "free physical memory"},
		{int64(status.availableCommit) + h.free, "the commit limit"},
	}
}

//go:build !linux && !darwin && !windows

package memory

func systemRooms(heap) []room { return nil }

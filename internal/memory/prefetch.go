//go:build amd64 || arm64

package memory

import "unsafe"

// Prefetch starts to bring 64 bytes from an address into the cache. Unlike a load it holds up
// nothing, and any address will do.
//
//go:noescape
func Prefetch(address unsafe.Pointer)

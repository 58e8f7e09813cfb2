//go:build !amd64 && !arm64

package memory

import "unsafe"

// Prefetch is only a hint, which this processor is not given.
func Prefetch(unsafe.Pointer) {}

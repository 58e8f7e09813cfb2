//go:build !linux && !darwin

package main

import "os"

func peakBytes(*os.ProcessState) float64 { return 0 }

func confineMemory() {}

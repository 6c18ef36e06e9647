package main

import (
	"syscall"
	"time"
)

// block keeps its thread in the kernel, as a sync does. A sleep would hand the core on sooner.
func block(wait time.Duration) {
	left := syscall.NsecToTimespec(int64(wait))
	for interrupted := wait > 0; interrupted; {
		interrupted = syscall.Nanosleep(&left, &left) != nil
	}
}

//go:build !linux

package main

import "time"

func block(wait time.Duration) { time.Sleep(wait) }

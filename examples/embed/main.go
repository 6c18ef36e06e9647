// Command embed is a sluice command with a trigger and a processor of its own.
package main

import (
	"os"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/components"
)

func main() { os.Exit(sluice.Main(append(components.All(), newCount, newFactor))) }

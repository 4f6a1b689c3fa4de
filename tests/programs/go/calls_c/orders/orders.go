// Package orders is the program's own, though its path looks like one of the standard library.
package orders

import "time"

func wait() { time.Sleep(time.Hour) }

func Start() { go wait() }

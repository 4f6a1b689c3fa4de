// Package orders is the program's own, though its path looks like one of the standard library.
package orders

import "time"

func Wait() { time.Sleep(time.Hour) }

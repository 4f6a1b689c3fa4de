// Package library stands for a module of someone else's.
package library

func idle() { select {} }

func Start() {
	for count := 0; count < 3; count++ {
		go idle()
	}
}

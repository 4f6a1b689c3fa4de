// Package library stands for a module of someone else's.
package library

func Call(function func()) { function() }

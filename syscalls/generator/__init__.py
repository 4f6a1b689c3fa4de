"""Turns the syscall descriptions into C++ tables. See docs/adding-a-syscall.md."""

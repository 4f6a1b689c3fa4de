"""Generates calls from the syscall descriptions, and compares our lines with strace's."""

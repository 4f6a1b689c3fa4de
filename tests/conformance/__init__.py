"""Compares the text of pfx-trace with that of strace."""

/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Part of vmlinux.h: address spaces.
#pragma once

struct mm_struct {
  struct file* exe_file;
};

/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The hooks that can be attached more than once, so that one copy covers for another.
#pragma once

enum pfx_hook {
  PFX_HOOK_SYS_ENTER = 1,
  PFX_HOOK_SYS_EXIT,
  PFX_HOOK_FORK,
  PFX_HOOK_PREPARE_EXEC,
  PFX_HOOK_EXEC,
  PFX_HOOK_EXIT,
  PFX_HOOK_SIGNAL_SENT,
  PFX_HOOK_SIGNAL_DELIVERED,
  PFX_HOOK_URING_SUBMIT,
  PFX_HOOK_URING_REFUSAL,
  PFX_HOOK_URING_COMPLETE,
  PFX_HOOK_URING_OVERFLOW,
  PFX_HOOKS_END,
};

enum { PFX_MAX_COPIES = 8 };

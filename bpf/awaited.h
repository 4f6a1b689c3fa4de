/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Chooses the one file that a poll, select or epoll_wait is charged to: at its entry the only one
// that it watches, and at its exit one that is ready. An internet socket also counts as the only
// one if the rest of a poll's or select's list are wake-up channels, as with curl.
//
// The interpreter copies the call's list into the item that is open, a chunk at a time. Nothing of
// it is stored, and only the chosen file is labelled.
#pragma once

#include "epoll.h"

enum { POLLFD_BYTES = 8, EPOLL_DATA_BYTES = 8 };

// An event loop wakes itself through the first two kinds, and some through the third.
enum file_rank { RANK_EVENT = 1, RANK_SOCKET_PAIR, RANK_PIPE, RANK_HIGHEST };

static __always_inline __u64 filesystem_of(__u64 file) {
  return WORD_OF(super_block, WORD_OF(inode, WORD_OF(file, file, f_inode), i_sb), s_magic);
}

static __always_inline const struct sock* socket_of_file(__u64 file) {
  return FIELD(socket, WORD_OF(file, file, private_data), sk);
}

static __always_inline enum file_rank rank_of(__u64 file) {
  const __u64 filesystem = filesystem_of(file);
  if (filesystem == PFX_ANON_INODE_FS) return RANK_EVENT;
  if (filesystem == PFX_PIPEFS) return RANK_PIPE;
  if (filesystem != PFX_SOCKFS) return RANK_HIGHEST;
  const struct sock* socket = socket_of_file(file);
  const bool is_pair = FIELD(sock_common, socket, skc_family) == AF_UNIX &&
                       bpf_core_type_exists(struct unix_sock) &&
                       !WORD_OF(unix_sock, socket, addr) && !origin_of_unix_stream(socket);
  return is_pair ? RANK_SOCKET_PAIR : RANK_HIGHEST;
}

__noinline int is_internet_socket(__u64 file) {
  if (!labels_descriptors() || filesystem_of(file) != PFX_SOCKFS) return false;
  const __u16 family = FIELD(sock_common, socket_of_file(file), skc_family);
  return family == AF_INET || family == AF_INET6;
}

static __always_inline void consider_watched(struct wait_choice* choice, __u64 file) {
  if (choice->file == file) return;
  if (++choice->files > PFX_MOST_READY_FILES) {
    choice->is_final = true;
  } else if (!choice->file || rank_of(choice->file) <= RANK_SOCKET_PAIR) {
    choice->file = file;
  } else {
    choice->is_final = rank_of(file) > RANK_SOCKET_PAIR;
  }
  if (choice->is_final) choice->file = 0;
}

static __always_inline void consider_ready(struct wait_choice* choice, __u64 file, bool is_alone) {
  const enum file_rank rank = is_alone ? RANK_HIGHEST : rank_of(file);
  if (rank > choice->rank) {
    choice->file = file;
    choice->rank = rank;
  }
  choice->is_final = rank == RANK_HIGHEST || ++choice->files == PFX_MOST_READY_FILES;
}

// Returns whether further files could change the choice.
__noinline int consider_file(struct thread_state* state, __u64 file) {
  if (!state || !labels_descriptors()) return false;
  if (!file) return true;
  if (state->phase == PFX_PHASE_ENTRY) {
    consider_watched(&state->awaited, file);
  } else {
    consider_ready(&state->awaited, file, state->call.result == 1);
  }
  return !state->awaited.is_final;
}

__noinline int consider_descriptor(struct thread_state* state, int fd) {
  if (!state || !labels_descriptors()) return false;
  return consider_file(state, (__u64)file_of((const void*)state->task_address, fd));
}

// The word at `offset` in the chunk that was copied.
static __always_inline __u64 listed_word(struct thread_state* state, __u64 offset) {
  KEEP(offset);
  return *(const __u64*)((const char*)(current_item(state) + 1) + offset % CHUNK_BYTES);
}

// A struct pollfd is the descriptor, 16 bits of wanted events, and 16 of ready ones.
__noinline int scan_poll_list(struct thread_state* state, __u64 length) {
  if (!state || !labels_descriptors()) return 0;
#pragma nounroll
  for (__u64 offset = 0; offset < CHUNK_BYTES && offset < length; offset += POLLFD_BYTES) {
    const __u64 entry = listed_word(state, offset);
    if ((int)entry < 0 || (READ_ONCE(state->phase) == PFX_PHASE_EXIT && !(entry >> 48))) continue;
    if (!consider_descriptor(state, (int)entry)) break;
  }
  return 0;
}

// `first` is the descriptor of the lowest bit, and `end` is the call's nfds.
__noinline int scan_set_word(struct thread_state* state, __u64 word, __u64 first, __u64 end) {
  if (!state || !labels_descriptors()) return false;
#pragma nounroll
  for (__u64 bit = 0; bit < 64; bit++) {
    __u64 fd = first + bit;
    KEEP(fd);
    if (word >> bit & 1 && fd < end && !consider_descriptor(state, (int)fd)) return false;
  }
  return true;
}

__noinline int scan_descriptor_set(struct thread_state* state, __u64 length, __u64 first,
                                   __u64 end) {
  if (!state || !labels_descriptors()) return 0;
#pragma nounroll
  for (__u64 offset = 0; offset < CHUNK_BYTES && offset < length; offset += sizeof(__u64)) {
    const __u64 word = listed_word(state, offset);
    if (word && !scan_set_word(state, word, first + offset * 8, end)) break;
  }
  return 0;
}

// The data is the last member of a struct epoll_event, whose size differs by ABI.
__noinline int scan_epoll_events(struct thread_state* state, __u64 length, __u64 event_bytes,
                                 int fd) {
  const __u64 set = state && finds_epoll_items() ? epoll_set_of(state, fd) : 0;
#pragma nounroll
  for (__u64 events = 1; set && events <= PFX_MOST_READY_FILES; events++) {
    if (events * event_bytes > length) break;
    const __u64 data = listed_word(state, events * event_bytes - EPOLL_DATA_BYTES);
    __u64 file = evident_file_with(state, set, data);
    if (!file) file = searched_file_with(state, set, data);
    if (!file || !consider_file(state, file)) break;
  }
  return 0;
}

// It does not stop where other labels do, so that a recording with those holds this one too.
static __always_inline void capture_awaited(struct thread_state* state) {
  const __u64 file = state->awaited.file;
  if (!file || state->budget.spent_ns > settings.call_budget_ns) return;
  // Beside its wake-up channels, an idle desktop program watches the Unix socket of its bus.
  const bool has_company = state->phase == PFX_PHASE_ENTRY && state->awaited.files > 1;
  if (!has_company || is_internet_socket(file)) capture_file(state, PFX_AWAITED_DESCRIPTOR, file);
}

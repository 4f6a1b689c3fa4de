/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Chooses the one file that a poll, select or epoll_wait is charged to: at its entry the only one
// that it watches, and at its exit one that is ready.
//
// The interpreter copies the call's list into the item that is open, a chunk at a time. Nothing of
// it is stored, and only the chosen file is labelled.
#pragma once

#include "epoll.h"

enum { POLLFD_BYTES = 8, EPOLL_DATA_BYTES = 8 };

// An event loop wakes itself through the first two kinds.
enum file_rank { RANK_EVENT = 1, RANK_PIPE_OR_PAIR, RANK_HIGHEST };

static __always_inline enum file_rank rank_of(__u64 file) {
  const __u64 filesystem =
      WORD_OF(super_block, WORD_OF(inode, WORD_OF(file, file, f_inode), i_sb), s_magic);
  if (filesystem == PFX_ANON_INODE_FS) return RANK_EVENT;
  if (filesystem == PFX_PIPEFS) return RANK_PIPE_OR_PAIR;
  if (filesystem != PFX_SOCKFS) return RANK_HIGHEST;
  const struct sock* socket = FIELD(socket, WORD_OF(file, file, private_data), sk);
  const bool is_pair = FIELD(sock_common, socket, skc_family) == AF_UNIX &&
                       bpf_core_type_exists(struct unix_sock) &&
                       !WORD_OF(unix_sock, socket, addr) && !origin_of_unix_stream(socket);
  return is_pair ? RANK_PIPE_OR_PAIR : RANK_HIGHEST;
}

// Returns whether further files could change the choice.
__noinline int consider_file(struct thread_state* state, __u64 file) {
  if (!state || !labels_descriptors()) return false;
  struct wait_choice* choice = &state->awaited;
  if (!file) return true;
  if (state->phase == PFX_PHASE_ENTRY) {
    choice->is_final = choice->file && choice->file != file;
    choice->file = choice->is_final ? 0 : file;
    return !choice->is_final;
  }
  const enum file_rank rank = state->call.result == 1 ? RANK_HIGHEST : rank_of(file);
  if (rank > choice->rank) {
    choice->file = file;
    choice->rank = rank;
  }
  choice->is_final = rank == RANK_HIGHEST || ++choice->ready_files == PFX_MOST_READY_FILES;
  return !choice->is_final;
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
  if (file && state->budget.spent_ns <= settings.call_budget_ns)
    capture_file(state, PFX_AWAITED_DESCRIPTOR, file);
}

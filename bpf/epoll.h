/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Finding the file behind an event of an epoll set.
//
// An event holds only the data that the program gave to epoll_ctl, which may be anything. The
// kernel keeps that data in the set's item for the file, in a tree that is not sorted by it.
#pragma once

#include "budget.h"
#include "descriptor.h"

enum { EPOLLERR = 8, MOST_READY_ITEMS = 8, MOST_SETS_OF_A_FILE = 4 };
// A search of the tree takes two moves for each item. A wait may spend one move for each
// microsecond that it lasted, so a busy server pays little and a long wait is searched in full.
enum { FREE_MOVES = 32, NS_TO_A_MOVE = 1024, MOVES_AT_A_TIME = 16, MOVES_AFTER_A_MATCH = 256 };

// By a hash of the set and the data: the descriptor where the last search ended. The next one
// starts there, so it finds a known item at once, or carries on if the last one ran out of time.
enum { SEARCH_START_BITS = 12 };
int search_starts[1 << SEARCH_START_BITS];

#define ITEM_WITH(address, field) ((address)-bpf_core_field_offset(((struct epitem*)0)->field))

static __always_inline bool finds_epoll_items(void) {
  return labels_descriptors() && bpf_core_type_exists(struct epitem);
}

// 0 unless the descriptor is an epoll set.
static __always_inline __u64 epoll_set_of(const struct thread_state* state, int fd) {
  const __u64 file = (__u64)file_of((const void*)state->task_address, fd);
  const __u64 set = file ? WORD_OF(file, file, private_data) : 0;
  return set && WORD_OF(eventpoll, set, file) == file ? set : 0;
}

// The one file that the set watches, or 0.
__noinline __u64 only_file_in_epoll(struct thread_state* state, int fd) {
  const __u64 set = state && finds_epoll_items() ? epoll_set_of(state, fd) : 0;
  const __u64 root = set ? WORD_OF(eventpoll, set, rbr.rb_root.rb_node) : 0;
  if (!root || WORD_OF(rb_node, root, rb_left) || WORD_OF(rb_node, root, rb_right)) return 0;
  // Every item awaits errors, except a one-shot that has fired.
  const __u64 item = ITEM_WITH(root, rbn);
  return WORD_OF(epitem, item, event.events) & EPOLLERR ? WORD_OF(epitem, item, ffd.file) : 0;
}

static __always_inline __u64 file_if_it_holds(__u64 item, __u64 set, __u64 data) {
  if (!item || WORD_OF(epitem, item, event.data) != data) return 0;
  return WORD_OF(epitem, item, ep) == set ? WORD_OF(epitem, item, ffd.file) : 0;
}

// A level-triggered item goes back on the ready list once it is reported.
static __always_inline __u64 ready_item_with(__u64 set, __u64 data) {
  const __u64 head = set + bpf_core_field_offset(struct eventpoll, rdllist);
  __u64 link = head;
  for (__u64 tried = 0; tried < MOST_READY_ITEMS; tried++) {
    link = WORD_OF(list_head, link, next);
    if (link == head || !link) break;
    const __u64 item = ITEM_WITH(link, rdllink);
    if (WORD_OF(epitem, item, event.data) == data) return item;
  }
  return 0;
}

// The set's item for a descriptor, or 0.
__noinline __u64 item_of_descriptor(struct thread_state* state, __u64 set, int fd) {
  if (!state || !finds_epoll_items()) return 0;
  const struct file* file = file_of((const void*)state->task_address, fd);
  __u64 link = file ? WORD_OF(file___polled, file, f_ep) : 0;
  for (__u64 tried = 0; link && tried < MOST_SETS_OF_A_FILE; tried++) {
    link = WORD_OF(hlist_node, link, next);  // the list's head has its one pointer in that place
    if (link && WORD_OF(epitem, ITEM_WITH(link, fllink), ep) == set) return ITEM_WITH(link, fllink);
  }
  return 0;
}

// The file that has just been reported with this data, if that takes no search; or 0.
__noinline __u64 evident_file_with(struct thread_state* state, __u64 set, __u64 data) {
  if (!state || !finds_epoll_items()) return 0;
  __u64 item = ready_item_with(set, data);
  // The data is often the descriptor, but only its item can confirm that.
  if (!item) item = item_of_descriptor(state, set, (int)data);
  return file_if_it_holds(item, set, data);
}

// A walk that visits each node before its children, and goes on from the last node to the root.
// Other threads may change the tree meanwhile, so only `moves_left` is sure to end it.
struct item_search {
  __u64 data;
  __u64 first;  // these four are tree nodes
  __u64 node;
  __u64 child;  // from which the walk has come back up to `node`, or 0
  __u64 last_visited;
  __u64 found;  // an item
  __u64 moves_left;
};

// Returns whether the search goes on.
static __always_inline bool move_in_tree(volatile struct item_search* search) {
  const __u64 node = search->node, child = search->child;
  if (!child) {
    if (node == search->first && search->last_visited) return false;
    search->last_visited = node;
  }
  if (!child && WORD_OF(epitem, ITEM_WITH(node, rbn), event.data) == search->data) {
    // If two items share their data, nothing tells which of them was ready.
    search->found = search->found ? 0 : ITEM_WITH(node, rbn);
    if (!search->found) return false;
    if (search->moves_left > MOVES_AFTER_A_MATCH) search->moves_left = MOVES_AFTER_A_MATCH;
  }
  __u64 down = child ? 0 : WORD_OF(rb_node, node, rb_left);
  if (!down) down = WORD_OF(rb_node, node, rb_right);
  const bool goes_up = !down || down == child;
  const __u64 next = goes_up ? WORD_OF(rb_node, node, __rb_parent_color) & ~3ULL : down;
  search->child = goes_up && next ? node : 0;
  if (next) search->node = next;
  return --search->moves_left;
}

__noinline int search_items(struct item_search* search) {
  if (!search || !finds_epoll_items()) return false;
#pragma nounroll
  for (__u64 move = 0; move < MOVES_AT_A_TIME; move++) {
    if (!move_in_tree(search)) return false;
  }
  return true;
}

struct timed_search {
  struct item_search search;
  struct thread_state* state;
};

static long search_on(__u32 index, struct timed_search* timed) {
  const bool is_spent = index % 8 == 2 && charge_slice(timed->state) > settings.call_budget_ns;
  return is_zero(!is_spent && search_items(&timed->search));
}

__noinline __u64 searched_file_with(struct thread_state* state, __u64 set, __u64 data) {
  if (!state || !finds_epoll_items()) return 0;
  int* start = &search_starts[(set ^ data) * 0x9e3779b97f4a7c15ULL >> (64 - SEARCH_START_BITS)];
  const __u64 item = item_of_descriptor(state, set, *start);
  const __u64 first = item ? item + bpf_core_field_offset(struct epitem, rbn)
                           : WORD_OF(eventpoll, set, rbr.rb_root.rb_node);
  if (!first) return 0;
  const __u64 waited_ns = state->call.header.time_ns - state->call.entry_ns;
  struct timed_search timed = {
      {data, first, first, .moves_left = FREE_MOVES + waited_ns / NS_TO_A_MOVE}, state};
  bpf_loop(PFX_MAX_STEPS, search_on, &timed, 0);
  const __u64 found = timed.search.found;
  *start = (int)WORD_OF(epitem, found ? found : ITEM_WITH(timed.search.last_visited, rbn), ffd.fd);
  return file_if_it_holds(found, set, data);
}

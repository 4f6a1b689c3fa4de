#include "pfx/blocked/census.hpp"

#include <bpf/bpf.h>
#include <unistd.h>

#include <cerrno>
#include <span>

#include "census.skel.h"
#include "pfx/base/error.hpp"
#include "pfx/base/unique_fd.hpp"

namespace pfx {
namespace {

constexpr size_t most_entries = 1'000'000;

template <typename Entry>
std::vector<Entry> read_entries(const bpf_link* iterator, Progress& progress) {
  constexpr size_t batch = 128;
  const UniqueFd walk(bpf_iter_create(bpf_link__fd(iterator)));
  if (!walk) throw system_error("cannot walk the kernel's tasks", errno);
  std::vector<Entry> entries;
  for (size_t filled = 0;; progress++) {
    entries.resize(filled / sizeof(Entry) + batch);
    const auto room = std::as_writable_bytes(std::span(entries)).subspan(filled);
    const ssize_t count =
        entries.size() > most_entries ? 0 : read(walk.get(), room.data(), room.size());
    if (count == 0) {
      entries.resize(filled / sizeof(Entry));
      return entries;
    }
    if (count > 0) {
      filled += count;
    } else if (errno != EAGAIN && errno != EINTR) {
      throw system_error("cannot walk the kernel's tasks", errno);
    }
  }
}

}  // namespace

CensusTaker::CensusTaker() : bpf_(census_bpf::open_and_load(), census_bpf::destroy) {
  if (!bpf_ || census_bpf::attach(bpf_.get()) != 0) {
    throw system_error("cannot load the BPF programs of --blocked", errno,
                       "PFX_TRACE_DEBUG=1 shows why");
  }
}

Census CensusTaker::take(Progress& progress) {
  bpf_->bss->look++;
  return {read_entries<pfx_census_descriptor>(bpf_->links.list_descriptors, progress),
          read_entries<pfx_census_thread>(bpf_->links.list_threads, progress)};
}

bool CensusTaker::may_be_hidden(uint32_t inner_tid) {
  bpf_->bss->sought_id = inner_tid;
  bpf_test_run_opts options{.sz = sizeof options};
  return bpf_prog_test_run_opts(bpf_program__fd(bpf_->progs.seek_hidden_thread), &options) != 0 ||
         !bpf_->bss->is_ruled_out;
}

}  // namespace pfx

#include "pfx/store/merger.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <filesystem>

#include "pfx/base/words.hpp"
#include "pfx/records/captured.hpp"
#include "pfx/records/code.h"
#include "pfx/records/nodes.h"
#include "pfx/records/waits.h"

namespace pfx::store {
namespace {

// Replaces the field at `offset` with change(field), if the record is long enough to have it.
template <typename T, typename Change>
void rewrite(std::span<std::byte> record, size_t offset, Change&& change) {
  if (offset + sizeof(T) > record.size()) return;
  const T value = change(load<T>(record.subspan(offset)));
  std::memcpy(&record[offset], &value, sizeof value);
}

template <typename ChangeTime, typename ChangeFrame>
void rewrite_items(std::span<std::byte> record, size_t offset, const ChangeTime& time,
                   const ChangeFrame& frame) {
  if (record.size() <= offset) return;
  Captured(record.subspan(offset)).for_each([&](const pfx_item& item, Bytes bytes) {
    const auto body = record.subspan(bytes.data() - record.data(), bytes.size());
    if (item.kind == PFX_ITEM_FRAMES) {
      for (size_t at = 0; at < body.size(); at += sizeof(uint32_t))
        rewrite<uint32_t>(body, at, frame);
    } else if (item.kind == PFX_ITEM_OFF_CPU) {
      rewrite<uint64_t>(body, offsetof(pfx_off_cpu, wakeup) + offsetof(pfx_wakeup, time_ns), time);
      rewrite<uint64_t>(body, offsetof(pfx_off_cpu, resumed_ns), time);
    }
    return true;
  });
}

std::optional<Bytes> first_of(Bytes records, pfx_record_type type) {
  std::optional<Bytes> found;
  for_each_record(records, [&](const pfx_header& header, Bytes record) {
    if (!found && header.type == type) found = record;
  });
  return found;
}

Error too_many_nodes() {
  return Error{fmt::format("too many recordings: the limit is {} nodes; merge fewer", max_nodes)};
}

void allow_all_descriptors() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

Merger::Merger(const std::vector<std::string>& paths) {
  if (paths.size() > max_nodes) throw too_many_nodes();
  if (paths.size() > 1) allow_all_descriptors();
  for (const std::string& path : paths) name_nodes(sources_.emplace_back(path));
  is_open_.resize(node_names_.size());
  if (paths.size() == 1 && !properties_of(0).contains(node_key(0))) node_names_.clear();
  align_clocks();
}

const Properties& Merger::properties_of(size_t recording) const {
  return sources_[recording].reader.properties();
}

void Merger::name_nodes(Source& source) {
  const Properties& properties = source.reader.properties();
  source.node = source.first_node = static_cast<uint32_t>(node_names_.size());
  const auto add = [&](const std::string& name) {
    if (node_names_.size() == max_nodes) throw too_many_nodes();
    node_names_.push_back(name.substr(0, longest_node_name));
  };
  for (size_t index = 0; properties.contains(node_key(index)); index++) {
    add(properties.at(node_key(index)));
  }
  if (node_names_.size() == source.first_node) {
    const auto named = properties.find("node");
    add(named != properties.end() ? named->second
                                  : std::filesystem::path(source.path).stem().string());
  }
  source.nodes = static_cast<uint32_t>(node_names_.size()) - source.first_node;
}

// All times move to the clock of the node that booted first, on which none is negative.
void Merger::align_clocks() {
  std::vector<std::pair<size_t, pfx_start>> starts;
  int64_t offset_ns = INT64_MAX;
  for (size_t index = 0; index < sources_.size(); index++) {
    if (!refill(sources_[index])) continue;
    const Bytes record = first_of(sources_[index].unread, PFX_RECORD_START).value_or(Bytes{});
    const pfx_start& start = starts.emplace_back(index, load<pfx_start>(record)).second;
    offset_ns = std::min<int64_t>(offset_ns, start.realtime_offset_ns);
  }
  for (auto& [index, start] : starts) {
    Source& source = sources_[index];
    source.shift_ns = static_cast<uint64_t>(start.realtime_offset_ns) - offset_ns;
    source.reached_ns = start.header.time_ns += source.shift_ns;
    start.realtime_offset_ns = offset_ns;
    const std::optional<Bytes> tick = first_of(source.unread, PFX_RECORD_TICK);
    const uint64_t calls_ns =
        tick ? load<pfx_header>(*tick).time_ns + source.shift_ns : source.reached_ns;
    if (turns_.empty() || start.header.time_ns < start_.header.time_ns) start_ = start;
    if (turns_.empty() || calls_ns < first_calls_ns_) first_calls_ns_ = calls_ns;
    turns_.emplace(source.reached_ns, index);
  }
}

bool Merger::refill(Source& source) {
  try {
    if (source.unread.empty() && !source.damage) source.unread = source.reader.next_records();
  } catch (const Error& error) {
    source.damage = error.what();
  }
  return !source.unread.empty();
}

bool Merger::advance(std::span<RecordSink* const> sinks) {
  if (turns_.empty()) return false;
  const size_t index = turns_.top().second;
  Source& source = sources_[index];
  if (node_names_.empty()) {
    if (!refill(source)) return false;
    sinks.front()->on_records(std::exchange(source.unread, {}));
    return true;
  }
  turns_.pop();
  if (refill(source)) {
    copy_until(source, turns_.empty() ? UINT64_MAX : turns_.top().first, sinks);
    flush(*sinks[source.node]);
    turns_.emplace(source.reached_ns, index);
    return true;
  }
  // A recording that was cut ends here, and the calls that it left blocked wait no longer.
  for (uint32_t node = source.first_node; node < source.first_node + source.nodes; node++) {
    if (!is_open_[node] || turns_.empty()) continue;
    append_record(run_, PFX_RECORD_END, pfx_end{.header = {.time_ns = source.reached_ns}});
    flush(*sinks[node]);
  }
  return true;
}

void Merger::copy_until(Source& source, uint64_t limit_ns, std::span<RecordSink* const> sinks) {
  // The reader has checked every length.
  while (!source.unread.empty()) {
    const auto header = load<pfx_header>(source.unread);
    source.reached_ns = std::max<uint64_t>(source.reached_ns, header.time_ns + source.shift_ns);
    if (source.reached_ns > limit_ns) return;
    const Bytes record = source.unread.first(header.length);
    source.unread = source.unread.subspan(header.length);
    if (header.type == PFX_RECORD_NODE) {
      flush(*sinks[source.node]);
      source.node = source.first_node + load<pfx_node>(record).index % source.nodes;
    } else {
      translate(source, header, record);
    }
  }
}

void Merger::translate(Source& source, const pfx_header& header, Bytes record) {
  const size_t start = run_.size();
  run_.insert(run_.end(), record.begin(), record.end());
  const std::span<std::byte> copy = std::span(run_).subspan(start);
  const auto time = [&](uint64_t ns) { return ns == 0 ? 0 : ns + source.shift_ns; };
  const auto cgroup = [&](uint64_t id) {
    return id % (uint64_t{1} << PFX_NODE_SHIFT) | uint64_t{source.node} << PFX_NODE_SHIFT;
  };
  const auto frame = [&](uint32_t id) {
    return id < source.frames.size() ? source.frames[id] : UINT32_MAX;
  };
  rewrite<uint64_t>(copy, offsetof(pfx_header, time_ns), time);
  switch (header.type) {
    case PFX_RECORD_CALL:
    case PFX_RECORD_ENTRY:
    case PFX_RECORD_PART:
    case PFX_RECORD_REJECTED:
      rewrite<uint64_t>(copy, offsetof(pfx_call, entry_ns), time);
      return rewrite_items(copy, sizeof(pfx_call), time, frame);
    case PFX_RECORD_SIGNAL:
      return rewrite_items(copy, sizeof(pfx_signal), time, frame);
    case PFX_RECORD_THREAD:
    case PFX_RECORD_EXEC:
      rewrite<uint64_t>(copy, offsetof(pfx_thread, start_ns), time);
      return rewrite<uint64_t>(copy, offsetof(pfx_thread, cgroup_id), cgroup);
    case PFX_RECORD_CONTAINER:
      return rewrite<uint64_t>(copy, offsetof(pfx_name, key), cgroup);
    case PFX_RECORD_START:
      is_open_[source.node] = true;
      return rewrite<int64_t>(copy, offsetof(pfx_start, realtime_offset_ns),
                              [&](int64_t) { return start_.realtime_offset_ns; });
    case PFX_RECORD_END:
      is_open_[source.node] = false;
      return;
    case PFX_RECORD_FRAME:
      if (!is_new_frame(source, copy)) run_.resize(start);
      return;
    case PFX_RECORD_LISTING:
      return rewrite<uint32_t>(copy, offsetof(pfx_listing, frame), frame);
    default:
      return;
  }
}

// Gives a FRAME record its merged id. Returns false if an equal frame has been defined before.
bool Merger::is_new_frame(Source& source, std::span<std::byte> record) {
  auto frame = load<pfx_frame>(record);
  if (record.size() < sizeof frame || frame.id != source.frames.size()) return false;
  frame.id = 0;
  frame.header = {.flags = frame.header.flags};
  std::string definition(as_text(bytes_of(frame)));
  definition += as_text(record.subspan(sizeof frame));
  const auto [known, is_new] =
      frame_ids_.try_emplace(std::move(definition), static_cast<uint32_t>(frame_ids_.size()));
  source.frames.push_back(known->second);
  rewrite<uint32_t>(record, offsetof(pfx_frame, id),
                    [&](uint32_t) { return source.frames.back(); });
  return is_new;
}

void Merger::flush(RecordSink& sink) {
  if (!run_.empty()) sink.on_records(run_);
  run_.clear();
}

uint64_t Merger::offset() const {
  uint64_t sum = 0;
  for (const Source& source : sources_) sum += source.reader.offset();
  return sum;
}

std::optional<uint64_t> Merger::size() const {
  uint64_t sum = 0;
  for (const Source& source : sources_) {
    const std::optional<uint64_t> size = source.reader.size();
    if (!size) return std::nullopt;
    sum += *size;
  }
  return sum;
}

void Merger::report_faults() const {
  std::string last_damage;
  for (const Source& source : sources_) {
    if (source.reader.cut()) {
      notify(
          fmt::format("'{}' was cut short, as by kill -9 or a full disk; replayed up to its last "
                      "whole block, which ends at byte {}",
                      printable(source.path), source.reader.offset()));
    }
    if (!source.damage) continue;
    if (!last_damage.empty()) notify(last_damage);
    last_damage = *source.damage;
  }
  if (!last_damage.empty()) throw Error(last_damage);
}

void NodeMarker::write(uint32_t node, Bytes records) {
  if (records.empty()) return;
  if (std::exchange(node_, node) != node) {
    // It takes the time of what follows, which keeps the file's column of differences small.
    const pfx_header header{.length = sizeof(pfx_node),
                            .type = PFX_RECORD_NODE,
                            .time_ns = load<pfx_header>(records).time_ns};
    const pfx_node mark{.header = header, .index = node};
    file_.on_records(bytes_of(mark));
  }
  file_.on_records(records);
}

}  // namespace pfx::store

#include "pfx/store/flight_recorder.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "pfx/process/span_records.hpp"

namespace pfx::store {
namespace {

constexpr size_t largest_chunk = 256 << 10;
constexpr size_t fewest_chunks = 16;
constexpr size_t least_room_for_calls = 1 << 20;

// Follows symbolic links now, since a rename would replace them.
OutputPath replaceable_file(const std::string& path) {
  struct stat status {};
  if (path == "-" || (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))) {
    throw Error(
        fmt::format("--keep-last replaces its file each time, and '{}' is not a regular "
                    "file; give --record another",
                    printable(path)));
  }
  OutputPath file = OutputPath(path, "--record").followed();
  file.open(OldFile::made_private);  // refuses what any recording would
  return file;
}

}  // namespace

FlightRecorder::FlightRecorder(const std::string& path, Properties properties, size_t limit_bytes)
    : file_(replaceable_file(path)),
      numbered_(path, "--record"),
      properties_(std::move(properties)),
      limit_bytes_(limit_bytes),
      chunk_bytes_(std::min(limit_bytes / fewest_chunks, largest_chunk)),
      prologue_(std::max(limit_bytes, least_room_for_calls)) {
  write_file(file_);
}

void FlightRecorder::on_records(Bytes records) {
  for_each_record(records, [this](const pfx_header& header, Bytes record) { add(header, record); });
}

void FlightRecorder::add(const pfx_header& header, Bytes record) {
  // Of a run of ticks only the last is kept, or an idle trace would evict its own history.
  const bool is_tick = header.type == PFX_RECORD_TICK && record.size() == sizeof header;
  if (is_tick && ends_with_tick_) window_.back().resize(window_.back().size() - sizeof header);
  ends_with_tick_ = is_tick;

  if (window_.empty() || window_.back().size() + record.size() > window_.back().capacity()) {
    start_chunk(record.size());
  }
  window_.back().insert(window_.back().end(), record.begin(), record.end());
  if (header.type == PFX_RECORD_TICK) count_tick();
}

void FlightRecorder::start_chunk(size_t record_size) {
  const size_t capacity = std::max(chunk_bytes_, record_size);
  Chunk chunk;
  while (!window_.empty() && window_bytes_ + capacity > limit_bytes_) {
    chunk = std::move(window_.front());
    window_.pop_front();
    window_bytes_ -= chunk.capacity();
    for_each_record(chunk, [this](const pfx_header& header, Bytes record) {
      prologue_.absorb(header, record);
      lasting_.absorb(header, record);
      dropped_until_ns_ = std::max<uint64_t>(dropped_until_ns_, header.time_ns);
    });
  }
  if (chunk.capacity() != capacity) chunk = Chunk();
  chunk.clear();
  chunk.reserve(capacity);
  window_bytes_ += chunk.capacity();
  window_.push_back(std::move(chunk));
}

void FlightRecorder::count_tick() {
  if (ticks_until_snapshot_ == 0 || --ticks_until_snapshot_ != 0) return;
  try {
    write_file(file_);
    notify(fmt::format("wrote the newest calls to '{}'", printable(file_.given())));
  } catch (const Error& error) {
    notify(error.what());  // the records are still held, and the next attempt may succeed
  }
}

std::string FlightRecorder::write_numbered(unsigned number, const Omits& omits) const {
  const OutputPath path = numbered_.with_suffix(fmt::format(".{}", number));
  write_file(path, omits);
  return path.given();
}

void FlightRecorder::write_file(const OutputPath& path, const Omits& omits) const {
  path.replace([&](UniqueFd file) {
    FileWriter writer(std::move(file), path.given(), properties_);
    const auto write = [&writer](Bytes records) { writer.on_records(records); };
    prologue_.write_definitions(write);
    prologue_.write_threads(write);
    lasting_.write_at(dropped_until_ns_, write);
    Chunk span;
    for (const Chunk& chunk : window_) {
      for_each_record(chunk, [&](const pfx_header& header, Bytes record) {
        if (prologue_.orphans(header) || (omits && omits(header, record))) return;
        if (header.type != PFX_RECORD_SPAN) return write(record);
        // Otherwise a thread that seldom has a span would have more time than the others.
        span.assign(record.begin(), record.end());
        begin_span_at(span, dropped_until_ns_);
        write(span);
      });
    }
    writer.finish();
  });
  if (prologue_.lacks_definitions()) {
    notify("the flight recorder ran out of room for names; some containers or frames lack theirs");
  }
}

}  // namespace pfx::store

// The numbers of the fields of Perfetto's trace protos that are used here.
#pragma once

#include <protozero/pbf_builder.hpp>
#include <string_view>

namespace pfx::perfetto {

using Tag = protozero::pbf_tag_type;

enum class Trace : Tag { packet = 1 };

enum class Packet : Tag {
  timestamp = 8,
  sequence_id = 10,
  track_event = 11,
  interned_data = 12,
  sequence_flags = 13,
  track_descriptor = 60,
  perf_sample = 66,
};
enum SequenceFlags : uint32_t { clears_interned = 1, needs_interned = 2 };

enum class Sample : Tag { pid = 2, tid = 3, callstack = 4 };
enum class Interned : Tag {
  function_name = 5,
  frame = 6,
  callstack = 7,
  mapping_path = 17,
  mapping = 19,
};
enum class InternedText : Tag { id = 1, text = 2 };
enum class InternedMapping : Tag { id = 1, path = 7 };
enum class InternedFrame : Tag { id = 1, function_name = 2, mapping = 3, address = 4 };
enum class InternedCallstack : Tag { id = 1, frame = 2 };

enum class Track : Tag { uuid = 1, name = 2, process = 3, thread = 4, parent = 5 };
enum class ProcessTrack : Tag { pid = 1, name = 6 };
enum class ThreadTrack : Tag { pid = 1, tid = 2, name = 5 };

enum class Event : Tag {
  annotation = 4,
  type = 9,
  track = 11,
  category = 22,
  name = 23,
  starts_flow = 47,
  ends_flow = 48,
};
enum class EventType { slice_begin = 1, slice_end = 2, instant = 3 };

enum class Annotation : Tag { int_value = 4, string_value = 6, name = 10, array_value = 12 };

template <typename Fields>
using Message = protozero::pbf_builder<Fields>;

inline protozero::data_view view_of(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace pfx::perfetto

// What follows the device mapper's header. Each formatter is given the header's address, and adds
// items to the array that the header began.
#include "described/storage_ioctls.hpp"
#include "pfx/decode/short_text.hpp"

namespace pfx::format {
namespace {

// The data of one request or reply. Offsets count from the header.
class MapperData {
 public:
  MapperData(Walker& walker, const Subject& subject)
      : walker_(walker),
        base_(subject.number),
        phase_(subject.parameters[0] ? Phase::exit : Phase::entry),
        header_(walker.memory(base_, walker.size_of(type::mapping_extent), phase_)) {}

  uint64_t start() const { return walker_.get(field::mapping_extent_data_start, header_); }
  uint64_t size() const { return walker_.get(field::mapping_extent_data_size, header_); }
  uint64_t targets() const { return walker_.get(field::mapping_extent_target_count, header_); }

  // Starts an item for a record, and opens its braces. If the record lies before `least`, past the
  // data or in unreadable memory, the item says so instead, and the result is empty.
  Value open(uint64_t offset, uint64_t length, std::string_view what, uint64_t least = 0) {
    walker_.item();
    if (offset < least || offset + length > size()) {
      walker_.print_words("???");
      walker_.sink().comment(ShortText().add("misplaced ").add(what).view());
      return {};
    }
    const Value record = walker_.memory(base_ + offset, length, phase_);
    if (record.bytes.size() < length) {
      walker_.sink().address(record.address);
      return {};
    }
    walker_.begin(Compound::structure);
    return record;
  }

  // A string that the end of the data may cut short.
  void print_string(std::string_view name, uint64_t offset) {
    const uint64_t room = size() - offset;
    const Value text = walker_.memory(base_ + offset, room, phase_);
    const size_t length = until_nul(text.bytes).size();
    const size_t shown = std::min<size_t>(length, walker_.string_limit());
    const bool has_nul = length < text.bytes.size();
    walker_.item(name);
    if (!has_nul && length < room && shown == length) return walker_.sink().address(text.address);
    walker_.sink().string(text.bytes.first(shown), shown < length || (!has_nul && room),
                          StringStyle::data);
  }

 private:
  Walker& walker_;
  uint64_t base_;
  Phase phase_;
  Value header_;
};

// Records that each end with a name, and give the distance to the next.
template <typename Print>
void print_named_records(Walker& walker, const Subject& subject, size_t size, const FieldId& next,
                         std::string_view what, Print print) {
  MapperData data(walker, subject);
  for (uint64_t offset = data.start(), least = 0;;) {
    const Value record = data.open(offset, size, what, least);
    if (!record.in_memory) return;
    print(record, [&] { data.print_string("name", offset + size); });
    walker.end();
    if (walker.get(next, record) == 0) return;
    least = offset + size;
    offset += walker.get(next, record);
  }
}

}  // namespace

// A request counts `next` from the target itself, and a reply from the first one.
void mapping_targets(Walker& walker, const Subject& subject) {
  MapperData data(walker, subject);
  const bool is_reply = subject.parameters[0];
  const size_t size = walker.size_of(type::dm_target_spec);
  for (uint64_t index = 0, offset = data.start(), least = 0; index < data.targets(); ++index) {
    const Value target = data.open(offset, size, "struct dm_target_spec", least);
    if (!target.in_memory) return;
    walker.print(field::dm_target_spec_sector_start, target);
    walker.print(field::dm_target_spec_length, target);
    if (is_reply) walker.print(field::dm_target_spec_status, target);
    walker.print(field::dm_target_spec_target_type, target);
    data.print_string("string", offset + size);
    walker.end();
    least = offset + size + 1;
    offset = (is_reply ? data.start() : offset) + walker.get(field::dm_target_spec_next, target);
  }
}

void mapping_text(Walker& walker, const Subject& subject) {
  MapperData data(walker, subject);
  if (!data.open(data.start(), 0, "string").in_memory) return;
  data.print_string("string", data.start());
  walker.end();
}

void mapping_target_message(Walker& walker, const Subject& subject) {
  MapperData data(walker, subject);
  const size_t size = walker.size_of(type::dm_target_msg);
  const Value message = data.open(data.start(), size, "struct dm_target_msg");
  if (!message.in_memory) return;
  walker.print(field::dm_target_msg_sector, message);
  data.print_string("message", data.start() + size);
  walker.end();
}

void mapping_dependencies(Walker& walker, const Subject& subject) {
  MapperData data(walker, subject);
  const size_t size = walker.size_of(type::dm_target_deps);
  const Value head = walker.memory(subject.number + data.start(), size, Phase::exit);
  const uint64_t count = walker.get(field::dm_target_deps_count, head);
  const Value list = data.open(data.start(), size + 8 * count, "struct dm_target_deps");
  if (!list.in_memory) return;
  walker.print(field::dm_target_deps_count, list);
  walker.item("deps");
  walker.begin(Compound::array);
  for (uint64_t index = 0; index < count; ++index) {
    walker.item();
    walker.print(type::mapped_device, list.from(size + 8 * index, 8));
  }
  walker.end();
  walker.end();
}

void mapping_devices(Walker& walker, const Subject& subject) {
  const size_t size = walker.offset_of(field::dm_name_list_next) + sizeof(uint32_t);
  print_named_records(walker, subject, size, field::dm_name_list_next, "struct dm_name_list",
                      [&](const Value& record, auto print_name) {
                        walker.print(field::dm_name_list_dev, record);
                        print_name();
                      });
}

void mapping_versions(Walker& walker, const Subject& subject) {
  print_named_records(walker, subject, walker.size_of(type::dm_target_versions),
                      field::dm_target_versions_next, "struct dm_target_versions",
                      [&](const Value& record, auto print_name) {
                        print_name();
                        walker.print(field::dm_target_versions_version, record);
                      });
}

}  // namespace pfx::format

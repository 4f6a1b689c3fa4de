#include "pfx/symbols/dwarf_types.hpp"

#include <dwarf.h>
#include <fmt/core.h>

#include <cctype>

namespace pfx {
namespace {

constexpr int max_type_depth = 32;

// A place inside a variable, on the way down to its innermost member.
struct Place {
  std::string path;
  Dwarf_Die type;
  uint64_t offset;
};

Dwarf_Die without_aliases(Dwarf_Die type) {
  Dwarf_Die peeled;
  if (dwarf_peel_type(&type, &peeled) != 0) return type;
  // With -fdebug-types-section, a unit holds only a stub of the type.
  Dwarf_Attribute signature;
  Dwarf_Die whole;
  return dwarf_formref_die(dwarf_attr(&peeled, DW_AT_signature, &signature), &whole) ? whole
                                                                                     : peeled;
}

// Outermost first; 0 where the length is not a constant.
std::vector<uint64_t> dimensions_of(Dwarf_Die array) {
  std::vector<uint64_t> lengths;
  for_each_child(array, [&](Dwarf_Die range) {
    if (dwarf_tag(&range) != DW_TAG_subrange_type) return true;
    const auto last = number_attribute(range, DW_AT_upper_bound);
    lengths.push_back(number_attribute(range, DW_AT_count).value_or(last ? *last + 1 : 0));
    return lengths.size() < max_type_depth;
  });
  return lengths;
}

std::string type_name(std::optional<Dwarf_Die> type, int depth = 0) {
  if (!type) return "void";
  if (depth == max_type_depth) return "...";
  const auto inner = [&] { return type_name(type_of(*type), depth + 1); };
  const auto with = [&](std::string_view mark) {
    const std::string text = inner();
    return fmt::format("{}{}{}", text, text.ends_with('*') ? "" : " ", mark);
  };
  const auto qualified = [&](std::string_view word) {
    const std::string text = inner();
    if (text.ends_with('*')) return fmt::format("{}{}", text, word);
    return text.starts_with(word) ? text : fmt::format("{} {}", word, text);
  };
  const std::string_view name = text_attribute(*type, DW_AT_name);
  const std::string_view tag = name.empty() ? "{...}" : name;
  switch (dwarf_tag(&*type)) {
    case DW_TAG_pointer_type:
      return with("*");
    case DW_TAG_reference_type:
      return with("&");
    case DW_TAG_const_type:
      return qualified("const");
    case DW_TAG_volatile_type:
      return qualified("volatile");
    case DW_TAG_atomic_type:
      return qualified("_Atomic");
    case DW_TAG_restrict_type:
      return inner();
    case DW_TAG_subroutine_type:
      return inner() + " (...)";
    case DW_TAG_structure_type:
      return fmt::format("struct {}", tag);
    case DW_TAG_union_type:
      return fmt::format("union {}", tag);
    case DW_TAG_enumeration_type:
      return fmt::format("enum {}", tag);
    case DW_TAG_array_type: {
      std::string text = inner();
      for (const uint64_t length : dimensions_of(*type)) {
        text += length ? fmt::format("[{}]", length) : "[]";
      }
      return text;
    }
    default:
      return std::string(tag);
  }
}

bool is_reserved(std::string_view name) {
  return name.size() > 1 && name[0] == '_' &&
         (name[1] == '_' || std::isupper(static_cast<unsigned char>(name[1])));
}

std::optional<uint64_t> offset_of_member(Dwarf_Die member) {
  Dwarf_Attribute attribute;
  if (!dwarf_attr(&member, DW_AT_data_member_location, &attribute)) return 0;
  // libdw presents a constant in the form of DWARF 2's expression.
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1 ||
      operations->atom != DW_OP_plus_uconst) {
    return std::nullopt;
  }
  return operations->number;
}

std::optional<Place> enter_array(const Place& place, Dwarf_Die array) {
  const auto element = type_of(array);
  const std::vector<uint64_t> lengths = dimensions_of(array);
  if (!element || lengths.empty()) return std::nullopt;
  const uint64_t element_size = size_of_type(*element);
  // A pointer to the start of a byte buffer means the buffer.
  if (element_size == 1 && place.offset == 0 && lengths.size() == 1) return std::nullopt;
  Place inner{place.path, *element, place.offset};
  for (size_t dimension = 0; dimension < lengths.size(); ++dimension) {
    uint64_t stride = element_size;
    for (size_t rest = dimension + 1; rest < lengths.size(); ++rest) stride *= lengths[rest];
    if (stride == 0) return std::nullopt;
    inner.path += fmt::format("[{}]", inner.offset / stride);
    inner.offset %= stride;
  }
  return inner;
}

std::optional<Place> enter_record(const Place& place, Dwarf_Die record) {
  std::optional<Place> inner;
  for_each_child(record, [&](Dwarf_Die member) {
    const int tag = dwarf_tag(&member);
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
        dwarf_hasattr(&member, DW_AT_declaration) || dwarf_hasattr(&member, DW_AT_bit_size)) {
      return true;
    }
    const auto type = type_of(member);
    const auto start = offset_of_member(member);
    if (!type || !start || place.offset - *start >= size_of_type(*type)) return true;
    const std::string_view name = text_attribute(member, DW_AT_name);
    if (is_reserved(name)) return false;
    inner = Place{name.empty() ? place.path : fmt::format("{}.{}", place.path, name), *type,
                  place.offset - *start};
    // An empty base class shares its address with the member that follows it.
    return tag == DW_TAG_inheritance;
  });
  return inner;
}

std::optional<Place> enter(const Place& place, bool is_named) {
  Dwarf_Die type = without_aliases(place.type);
  switch (dwarf_tag(&type)) {
    case DW_TAG_array_type:
      return enter_array(place, type);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
      return enter_record(place, type);
    case DW_TAG_union_type:
      // Which member is meant cannot be told, so the union's own name is the better one.
      return is_named ? std::nullopt : enter_record(place, type);
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<uint64_t> number_attribute(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &value) != 0) return {};
  return value;
}

std::string_view text_attribute(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
  return text ? text : "";
}

std::optional<Dwarf_Die> type_of(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  Dwarf_Die type;
  if (!dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &type)) return {};
  return type;
}

uint64_t size_of_type(Dwarf_Die type) {
  uint64_t elements = 1;
  for (int depth = 0; depth < max_type_depth; ++depth) {
    type = without_aliases(type);
    if (Dwarf_Word size = 0; dwarf_aggregate_size(&type, &size) == 0) return elements * size;
    // libdw sizes no array in a unit without a language, such as dwz makes.
    const auto element = dwarf_tag(&type) == DW_TAG_array_type ? type_of(type) : std::nullopt;
    if (!element) break;
    for (const uint64_t length : dimensions_of(type)) elements *= length;
    type = *element;
  }
  return 0;
}

Variable member_at(std::string name, Dwarf_Die type, uint64_t offset) {
  // Base classes and anonymous members add nothing to the path, so they are passed through.
  Place named{std::move(name), type, offset};
  std::optional<Place> place = enter(named, true);
  for (int depth = 0; place && depth < max_type_depth; ++depth) {
    const bool is_named = place->path.size() != named.path.size();
    if (is_named) named = *place;
    place = enter(*place, is_named);
  }
  if (named.offset != 0) named.path += fmt::format("+{:#x}", named.offset);
  return {named.path, type_name(named.type)};
}

}  // namespace pfx

#include "pfx/process/container_record.hpp"

#include <algorithm>
#include <utility>

namespace pfx {

std::string container_text(const ContainerRecord& container) {
  const auto& [pod, name, is_sandbox] = container.member;
  if (pod.empty()) return container.name;
  return container.name + '\0' + pod + '\0' + name + '\0' + (is_sandbox ? "sandbox" : "");
}

ContainerRecord read_container(Bytes record) {
  Bytes rest = record.subspan(std::min(record.size(), sizeof(pfx_name)));
  const auto next = [&rest] {
    const std::string_view text = until_nul(rest);
    rest = rest.subspan(std::min(text.size() + 1, rest.size()));
    return std::string(text);
  };
  // A braced list is evaluated from left to right.
  return {load<pfx_name>(record).key, next(), {next(), next(), next() == "sandbox"}};
}

void learn_container(TraceContext& context, Bytes record) {
  ContainerRecord container = read_container(record);
  ++context.revision;
  make_room_for_name(context.containers);
  context.containers[container.cgroup_id] = std::move(container.name);
  if (container.member.pod.empty()) return;
  make_room_for_name(context.pods);
  context.pods[container.cgroup_id] = std::move(container.member);
}

}  // namespace pfx

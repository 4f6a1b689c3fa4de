// A CONTAINER record holds a name. In a Kubernetes pod three more strings follow it, each ended by
// a NUL: the pod as NAMESPACE/NAME, the container's name in the pod, and "sandbox" or nothing.
#pragma once

#include <string>

#include "pfx/base/bytes.hpp"
#include "pfx/events/events.hpp"

namespace pfx {

// Bounds a table of names by forgetting the oldest. The kernel gives out the ids of cgroups and of
// interfaces in rising order.
template <typename Names>
void make_room_for_name(Names& names) {
  constexpr size_t max_names = 131072;
  if (names.size() == max_names) names.erase(names.begin());
}

struct ContainerRecord {
  uint64_t cgroup_id = 0;
  std::string name;
  PodMember member;
};

// What follows the pfx_name, less the last NUL.
std::string container_text(const ContainerRecord& container);
ContainerRecord read_container(Bytes record);
// Notes what the record says in `context`.
void learn_container(TraceContext& context, Bytes record);

}  // namespace pfx

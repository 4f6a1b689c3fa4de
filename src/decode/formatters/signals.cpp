#include "described/signals.hpp"

namespace pfx::format {

// By name, whatever -X says.
void signal_words(Walker& walker, const Subject& subject) {
  walker.print_words(signal_name(static_cast<int>(subject.number)));
}

void previous_mask(Walker& walker, const Subject& subject) {
  walker.sink().phrase("old mask ");
  walker.print(type::signal_mask, subject.number);
}

}  // namespace pfx::format

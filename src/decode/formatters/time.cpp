#include "described/time.hpp"

#include "pfx/decode/comments.hpp"

namespace pfx::format {

void date_words(Walker& walker, const Subject& subject) {
  walker.print_words(date_text(walker, static_cast<int64_t>(subject.number)).view());
}

}  // namespace pfx::format

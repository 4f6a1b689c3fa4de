#pragma once

#include <functional>

#include "pfx/decode/text_sink.hpp"

namespace pfx {

// Splits a call's text into its arguments, and hands each over with its name.
class ArgumentTexts final : public ValueSink {
 public:
  using Take = std::function<void(std::string_view name, std::string_view text)>;

  ArgumentTexts(const DecodeOptions& options, Annotator* annotator, Take take)
      : text_(buffer_, options, annotator), take_(std::move(take)) {}

  // Names the next value, where the decoder does not.
  void start(std::string_view name) {
    finish();
    name_ += name;
  }
  // After the last value.
  void finish() {
    if (!name_.empty()) take_(name_.view(), buffer_.view());
    name_.clear();
    buffer_.clear();
  }

  void argument(unsigned /*position*/, std::string_view name, Label /*label*/) override {
    start(name);
  }
  void begin(Group group, std::string_view name) override { text_.begin(group, name); }
  void item(std::string_view name, Label label) override { text_.item(name, label); }
  void end(Group group) override { text_.end(group); }
  void omitted() override { text_.omitted(); }
  void changed() override { text_.changed(); }
  void comment(std::string_view text) override { text_.comment(text); }
  void integer(uint64_t value, Radix radix) override { text_.integer(value, radix); }
  void constant(const Constant& constant) override { text_.constant(constant); }
  void flags(const Flags& flags) override { text_.flags(flags); }
  void address(uint64_t address) override { text_.address(address); }
  void string(Bytes bytes, bool truncated, StringStyle style) override {
    text_.string(bytes, truncated, style);
  }
  void descriptor(const Descriptor& descriptor) override { text_.descriptor(descriptor); }
  void process_id(int32_t id, IdKind kind) override { text_.process_id(id, kind); }
  bool phrase(std::string_view text) override { return text_.phrase(text); }
  void failure(int error) override { text_.failure(error); }
  void no_result() override { text_.no_result(); }

 private:
  TextBuffer name_;
  TextBuffer buffer_;
  TextSink text_;
  Take take_;
};

}  // namespace pfx

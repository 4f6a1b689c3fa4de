PACKAGES += libprotozero-dev libutfcpp-dev jq protobuf-compiler

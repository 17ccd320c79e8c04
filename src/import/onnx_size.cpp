#include "import/onnx_size.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <onnx/onnx_pb.h>

#include "base/error.h"
#include "base/text.h"
#include "graph/graph.h"

namespace smidge::importing {
namespace {

class Skimmer {
 public:
  explicit Skimmer(std::string_view bytes)
      : stream_(reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int>(bytes.size())) {}

  // False at any damage.
  bool skim(const google::protobuf::Descriptor* message, int depth) {
    using Wire = google::protobuf::internal::WireFormatLite;
    constexpr int kDeepest = 32;
    constexpr int64_t kMostEntries = 2'000'000;
    if (depth > kDeepest) fail("its entries are nested more than {} deep, which is the limit", kDeepest);
    if (message == onnx::NodeProto::descriptor() && ++nodes_ > kMostNodes)
      fail("the model has too many nodes; the limit is {}", with_commas(kMostNodes));
    while (const uint32_t tag = stream_.ReadTag()) {
      const google::protobuf::FieldDescriptor* field = message->FindFieldByNumber(Wire::GetTagFieldNumber(tag));
      const bool is_number = field != nullptr && field->is_packable();  // such as one weight
      if (!is_number && ++entries_ > kMostEntries)
        fail("the file has more than {} entries, which is the limit", with_commas(kMostEntries));
      if (field == nullptr || field->message_type() == nullptr ||
          Wire::GetTagWireType(tag) != Wire::WIRETYPE_LENGTH_DELIMITED) {
        if (!Wire::SkipField(&stream_, tag)) return false;
        continue;
      }
      const int outer = stream_.ReadLengthAndPushLimit();
      if (!skim(field->message_type(), depth + 1) || !stream_.CheckEntireMessageConsumedAndPopLimit(outer))
        return false;
    }
    return true;
  }

 private:
  google::protobuf::io::CodedInputStream stream_;
  size_t nodes_ = 0;
  int64_t entries_ = 0;
};

}  // namespace

void check_onnx_size(std::string_view bytes) { Skimmer(bytes).skim(onnx::ModelProto::descriptor(), 0); }

}  // namespace smidge::importing

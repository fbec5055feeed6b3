#include "cli/fashion_mnist.h"

#include <algorithm>
#include <array>

#include "base/status.h"
#include "cli/files/input_file.h"

namespace nearbound {
namespace {

constexpr std::array kClassNames = {
    "T-shirt/top", "Trouser", "Pullover", "Dress", "Coat",
    "Sandal",      "Shirt",   "Sneaker",  "Bag",   "Ankle boot"};

// The first `size` values of an IDX file of bytes with so many `axes`.
absl::StatusOr<std::string> ReadIdx(const std::string& path, char axes,
                                    size_t size) {
  absl::StatusOr<InputFile> file = InputFile::Open(path);
  if (!file.ok()) {
    return Error(file.status().code(),
                 "%s; install Debian's dataset-fashion-mnist, or give its "
                 "folder as --dataset",
                 file.status().message());
  }
  ASSIGN_OR_RETURN(const std::string header, file->ReadUpTo(4 + 4 * axes));
  ASSIGN_OR_RETURN(std::string values, file->ReadUpTo(size));
  if (!header.starts_with(std::string{0, 0, 8, axes}) || values.size() < size) {
    return InvalidArgument("%s is not a whole Fashion-MNIST file", path);
  }
  return values;
}

}  // namespace

absl::StatusOr<FashionMnist> FashionMnist::Load(const std::string& folder,
                                                const std::string& part,
                                                int count) {
  const std::string stem = folder + "/" + part;
  FashionMnist set;
  ASSIGN_OR_RETURN(set.pixels_, ReadIdx(stem + "-images-idx3-ubyte.gz", 3,
                                        size_t{kDimension} * count));
  ASSIGN_OR_RETURN(set.classes_,
                   ReadIdx(stem + "-labels-idx1-ubyte.gz", 1, count));
  if (std::ranges::any_of(set.classes_, [](unsigned char number) {
        return number >= kClassNames.size();
      })) {
    return InvalidArgument("%s holds an unknown class", stem);
  }
  return set;
}

v1::Item FashionMnist::ItemAt(int row) const {
  v1::Item item;
  item.set_id(std::to_string(row));
  item.mutable_vector()->Reserve(kDimension);
  for (const unsigned char pixel :
       std::string_view(pixels_).substr(size_t{kDimension} * row, kDimension)) {
    item.add_vector(pixel / 255.0F);
  }
  (*item.mutable_metadata())["label"].set_string_value(
      kClassNames[ClassOf(row)]);
  return item;
}

}  // namespace nearbound

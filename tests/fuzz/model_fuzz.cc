// A model that is accepted must embed to finite values and survive an export.
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "metric/model_file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using nearbound::ReadModelFile;
  const auto model = ReadModelFile({reinterpret_cast<const char*>(data), size});
  if (!model.ok()) return 0;

  const size_t dimension = (*model)->input_dimension();
  const std::vector<float> origin =
      (*model)->Embed(std::vector<float>(dimension, 0));
  const std::vector<float> far =
      (*model)->Embed(std::vector<float>(dimension, nearbound::kMaxMagnitude));
  const float distance = (*model)->distance()(origin, far);
  if (!std::isfinite(distance) || distance < 0) std::abort();
  if (!(*model)->calibration().empty()) {
    const float probability = (*model)->calibration().Probability(
        distance, nearbound::Neighborhood({&distance, 1}));
    if (!(probability >= 0 && probability <= 1)) std::abort();
  }
  const auto again = ReadModelFile(nearbound::WriteModelFile(**model));
  if (!again.ok() || (*again)->parameters() != (*model)->parameters()) {
    std::abort();
  }
  return 0;
}

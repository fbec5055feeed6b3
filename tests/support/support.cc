#include "tests/support/support.h"

#include <cstdlib>
#include <random>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "hwy/targets.h"

namespace nearbound {

testing::AssertionResult StatusIs(const absl::Status& status,
                                  absl::StatusCode code,
                                  const std::string& text) {
  if (status.code() == code && absl::StrContains(status.message(), text)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "got " << status << ", wanted " << code
                                     << " with \"" << text << '"';
}

void ForEachSimdTarget(const std::function<void()>& test) {
  const absl::Cleanup restore = [] { hwy::SetSupportedTargetsForTest(0); };
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    SCOPED_TRACE(hwy::TargetName(target));
    test();
  }
}

std::vector<float> GaussianValues(size_t count, uint32_t seed,
                                  float deviation) {
  std::mt19937 random(seed);
  std::normal_distribution<float> gaussian(0, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = gaussian(random);
  return values;
}

ScratchFolder::ScratchFolder() {
  std::string name =
      std::filesystem::temp_directory_path() / "nearbound-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), name);
  }
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace nearbound

#pragma once

#include <fstream>
#include <string>

#include "tests/support/support.h"

namespace nearbound {

class FileFixture : public testing::Test {
 protected:
  // Returns the file's path.
  std::string Save(const std::string& name, const std::string& bytes) {
    std::ofstream(PathOf(name), std::ios::binary) << bytes;
    return PathOf(name);
  }

  std::string PathOf(const std::string& name) { return folder_.path() / name; }

 private:
  ScratchFolder folder_;
};

}  // namespace nearbound

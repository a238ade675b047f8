// Runs the built command as a user would, in a scratch folder.
#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace gemmsmith::client {

class CommandTest : public testing::Test {
 protected:
  struct Output {
    int status = -1;
    std::string out;
    std::string err;
  };

  CommandTest() {
    std::string pattern = testing::TempDir() + "gemmsmith-XXXXXX";
    folder_ = mkdtemp(pattern.data());
  }
  ~CommandTest() override { std::filesystem::remove_all(folder_); }

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }

  /// Returns the file's path.
  std::string write(const std::string& name, const std::string& text) {
    std::ofstream(path(name)) << text;
    return path(name);
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(path(name)).rdbuf();
    return text.str();
  }

  Output shell(const std::string& line) {
    const int status = std::system((line + " >" + path("out") + " 2>" + path("err")).c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read("out"), read("err")};
  }

  Output gemmsmith(const std::string& arguments, const std::string& environment = "") {
    return shell("env -u GEMMSMITH_DEVICE " + environment + " '" GEMMSMITH_COMMAND "' " + arguments);
  }

 private:
  std::filesystem::path folder_;
};

}  // namespace gemmsmith::client

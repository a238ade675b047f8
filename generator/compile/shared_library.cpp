#include "generator/compile/shared_library.hpp"

#include <dlfcn.h>

#include <cstdlib>

namespace gemmsmith {

SharedLibrary::SharedLibrary(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (is_open()) return;
    const char* failure = dlerror();
    if (failure_.empty() && failure != nullptr) failure_ = failure;
  }
}

void* SharedLibrary::address_of(const char* symbol) const { return is_open() ? dlsym(handle_, symbol) : nullptr; }

std::vector<std::string> cuda_toolkit_paths(const std::vector<std::string>& files) {
  std::vector<std::string> folders{""};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const char* root = std::getenv(variable);
    if (root == nullptr || *root == '\0') continue;
    folders.push_back(std::string(root) + "/lib64/");
    folders.push_back(std::string(root) + "/lib/");
  }
  folders.emplace_back("/usr/local/cuda/lib64/");

  std::vector<std::string> paths;
  for (const std::string& file : files) {
    for (const std::string& folder : folders) paths.push_back(folder + file);
  }
  return paths;
}

}  // namespace gemmsmith

#include "runtime/plan/installation.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <climits>
#include <filesystem>

namespace gemmsmith {

std::string own_module() {
  Dl_info info{};
  void* map = nullptr;
  if (dladdr1(reinterpret_cast<void*>(&own_module), &info, &map, RTLD_DL_LINKMAP) == 0) return "";
  return static_cast<const link_map*>(map)->l_name;
}

std::string private_folder() {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path module = own_module();
  if (module.empty()) return fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() / "lib/gemmsmith";

  // A relative name is from the folder that the process was in when it loaded the module.
  std::array<char, PATH_MAX> origin{};
  if (void* const opened = dlopen(module.c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
    dlinfo(opened, RTLD_DI_ORIGIN, origin.data());
    dlclose(opened);
  }
  return fs::weakly_canonical(origin.data() / module.filename(), ignored).parent_path() / "gemmsmith";
}

}  // namespace gemmsmith

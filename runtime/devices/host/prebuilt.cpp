#include "runtime/devices/host/prebuilt.hpp"

#include <mutex>

#include "generator/kernels/plain/structured.hpp"
#include "generator/kernels/plain/usual.hpp"
#include "generator/model/types.hpp"
#include "runtime/devices/host/instructions.hpp"

namespace gemmsmith::host {
namespace {

template <Type Sum>
const kernels::host::Entry* find_plain(std::string_view name) {
  static constexpr auto usual = kernels::host::entry_of<kernels::PlainKernel<kernels::UsualForm<Sum>>>();
  static constexpr auto structured = kernels::host::entry_of<kernels::PlainKernel<kernels::StructuredForm<Sum>>>();
  if (!name.ends_with(name_of(Sum))) return nullptr;
  name.remove_suffix(name_of(Sum).size());
  return name == "plain_" ? &usual : name == "plain_structured_" ? &structured : nullptr;
}

}  // namespace

const kernels::host::Entry* find_prebuilt(std::string_view name) {
  static std::once_flag connected;
  std::call_once(connected, [] { kernels::host::calls = &instruction_table(); });
  for (const auto find : {find_plain<Type::f32>, find_plain<Type::f64>, find_plain<Type::c64>, find_plain<Type::c128>,
                          find_plain<Type::i32>}) {
    if (const kernels::host::Entry* const entry = find(name)) return entry;
  }
  return nullptr;
}

}  // namespace gemmsmith::host

# Writes OUTPUT, a C++ file that holds the text of each of HEADERS under its path within FOLDER.
set(entries "")
foreach(header IN LISTS HEADERS)
  file(RELATIVE_PATH path ${FOLDER} ${header})
  file(READ ${header} text)
  string(APPEND entries "    {\"${path}\", R\"embedded(${text})embedded\"sv},\n")
endforeach()

file(WRITE ${OUTPUT} "// Written by generator/compile/embed.cmake.
#include \"generator/compile/source.hpp\"

using std::operator\"\"sv;

std::span<const gemmsmith::Header> gemmsmith::embedded_headers() {
  static constexpr Header headers[] = {
${entries}  };
  return headers;
}
")

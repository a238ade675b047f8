# Writes COPY: the cost model ROOT/MODEL, in which each `constexpr double name = number;` refers to a fit::Constant.
file(READ ${ROOT}/${MODEL} text)
set(declaration "\n( *)constexpr double ([a-z0-9_]+) = ")
string(REGEX REPLACE "${declaration}(-?[0-9.]+(e[-+]?[0-9]+)?);"
       "\n\\1static const double& \\2 = gemmsmith::fit::enrol(\"${MODEL}\", __LINE__, \"\\2\", \\3);" text "${text}")
# One that is worked out from others has to follow them.
string(REGEX REPLACE "\nconstexpr double ([a-z0-9_]+) = ([^;\n]+);" "\n#define \\1 static_cast<double>(\\2)" text "${text}")
string(REGEX REPLACE "\n( +)constexpr double ([a-z0-9_]+) = " "\n\\1const double \\2 = " text "${text}")
file(WRITE ${COPY} "#include \"client/fit/constants.hpp\"\n#line 1 \"${ROOT}/${MODEL}\"\n${text}")

# Writes OUTPUT, the definition of ConsoleAssets(): each of FILES under its path
# from ROOT, and CHART_JS as /chart.js.

set(type.css "text/css; charset=utf-8")
set(type.html "text/html; charset=utf-8")
set(type.js "text/javascript; charset=utf-8")
set(type.svg "image/svg+xml")

function(embed path file)
  cmake_path(GET path EXTENSION LAST_ONLY extension)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" escaped "${hex}")
  set(assets "${assets}    {\"/${path}\", \"${type${extension}}\", \"${escaped}\"sv},\n" PARENT_SCOPE)
endfunction()

foreach(path IN LISTS FILES)
  embed(${path} ${ROOT}/${path})
endforeach()
embed(chart.js ${CHART_JS})

file(WRITE ${OUTPUT} "#include \"server/web/assets.h\"

std::span<const nearbound::Asset> nearbound::ConsoleAssets() {
  using std::literals::operator\"\"sv;
  static constexpr Asset kAssets[] = {
${assets}  };
  return kAssets;
}
")

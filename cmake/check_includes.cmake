# Fails if one of FILES includes a project header from outside the folders in VISIBLE.
cmake_minimum_required(VERSION 3.25)

foreach(file IN LISTS FILES)
  file(STRINGS ${file} includes REGEX "^ *# *include +(\"|<(client|daemon|db|plugins|tests)/)")
  foreach(line IN LISTS includes)
    string(REGEX REPLACE "^[^\"<]*[\"<]([^\">]*).*" "\\1" header "${line}")
    cmake_path(GET header PARENT_PATH module)
    if(NOT module IN_LIST VISIBLE)
      list(JOIN VISIBLE ", " modules)
      message(SEND_ERROR "${file} includes ${header}, but its module may use only ${modules}")
    endif()
  endforeach()
endforeach()

# Finds system libraries, and names all that are missing in one command that installs them.

macro(tilewright_note_missing name debian_package fedora_package)
  unset(${name}_INCLUDE_DIR CACHE)
  unset(${name}_LIBRARY CACHE)
  string(APPEND missing_names " ${name}")
  string(APPEND missing_debian " ${debian_package}")
  string(APPEND missing_fedora " ${fedora_package}")
endmacro()

# Sets ${name}_link to what a target should link. An installed package names the library without
# its path, so that it can be moved to another machine.
macro(tilewright_find_library name header debian_package fedora_package)
  find_path(${name}_INCLUDE_DIR ${header})
  if(SKBUILD) # A wheel should carry its libraries.
    find_library(${name}_LIBRARY lib${name}.a)
    if(NOT ${name}_LIBRARY)
      message(WARNING "With no lib${name}.a here, the wheel will need the shared ${name}.")
    endif()
  endif()
  find_library(${name}_LIBRARY ${name})
  mark_as_advanced(${name}_INCLUDE_DIR ${name}_LIBRARY)
  if(EXISTS "${${name}_INCLUDE_DIR}/${header}" AND EXISTS "${${name}_LIBRARY}")
    add_library(tilewright_${name} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(tilewright_${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
                          INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
    set(${name}_link $<BUILD_INTERFACE:tilewright_${name}> $<INSTALL_INTERFACE:${name}>)
  else()
    tilewright_note_missing(${name} ${debian_package} ${fedora_package})
  endif()
endmacro()

# The same for a library that is compiled in from its header, which an installed package never needs.
macro(tilewright_find_header name header debian_package fedora_package)
  find_path(${name}_INCLUDE_DIR ${header})
  mark_as_advanced(${name}_INCLUDE_DIR)
  if(EXISTS "${${name}_INCLUDE_DIR}/${header}")
    add_library(tilewright_${name} INTERFACE IMPORTED GLOBAL)
    target_include_directories(tilewright_${name} INTERFACE ${${name}_INCLUDE_DIR})
    set(${name}_link $<BUILD_INTERFACE:tilewright_${name}>)
  else()
    tilewright_note_missing(${name} ${debian_package} ${fedora_package})
  endif()
endmacro()

function(tilewright_stop_if_missing)
  if(NOT missing_names)
    return()
  endif()
  if(missing_names MATCHES cmocka)
    set(hint "Only the tests need cmocka: -DTILEWRIGHT_TESTS=OFF leaves them out.\n")
  endif()
  message(FATAL_ERROR "Tilewright needs these system libraries:${missing_names}\n"
                      "On Debian or Ubuntu, run\n"
                      "    sudo apt-get update && sudo apt-get install${missing_debian}\n"
                      "On Fedora, run\n"
                      "    sudo dnf install${missing_fedora}\n" "${hint}")
endfunction()

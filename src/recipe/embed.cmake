# Builds recipes/*.json into the library, so that they work by name from any installation.
# Writes recipe/builtin_recipes.inc under `folder`, which must be on the library's include path.
function(tilewright_embed_recipes folder)
  file(GLOB recipes CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/recipes/*.json)
  set(rows "")
  foreach(recipe IN LISTS recipes)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${recipe})
    get_filename_component(name ${recipe} NAME_WE)
    file(READ ${recipe} hex HEX)
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," characters "${hex}")
    string(APPEND rows "{\"${name}\", (const char[]){${characters} 0}},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${folder}/recipe/builtin_recipes.inc CONTENT "${rows}" @ONLY)
endfunction()

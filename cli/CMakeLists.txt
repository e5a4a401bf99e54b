# Each commands/NAME.c defines `const cli_command cli_NAME_command`. The list is made from the names.
file(GLOB framework CONFIGURE_DEPENDS *.c)
file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
list(REMOVE_ITEM framework ${CMAKE_CURRENT_SOURCE_DIR}/main.c)

set(declarations "")
set(entries "")
foreach(source ${commands})
  get_filename_component(name ${source} NAME_WE)
  string(APPEND declarations "extern const cli_command cli_${name}_command;\n")
  string(APPEND entries "&cli_${name}_command, ")
endforeach()
file(CONFIGURE OUTPUT command_list.c CONTENT
     "#include \"cli.h\"\n${declarations}const cli_command *const cli_commands[] = {${entries}NULL};\n")

# All but main(), so that other programs can read the table of commands.
add_library(tilewright_commands STATIC ${framework} ${commands}
                                       ${CMAKE_CURRENT_BINARY_DIR}/command_list.c)
target_include_directories(tilewright_commands PUBLIC .)
target_link_libraries(tilewright_commands PUBLIC tilewright_static)

add_executable(tilewright_cli main.c)
target_link_libraries(tilewright_cli PRIVATE tilewright_commands)
set_target_properties(tilewright_cli PROPERTIES OUTPUT_NAME tilewright
                                                RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

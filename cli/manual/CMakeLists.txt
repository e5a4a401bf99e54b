# A program that links the commands' tables prints the man page, the reference and the completions.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(make_manual ${sources})
target_link_libraries(make_manual PRIVATE tilewright_commands)

function(add_manual kind file destination)
  add_custom_command(OUTPUT ${file} COMMAND make_manual ${kind} > ${file} DEPENDS make_manual)
  add_custom_target(tilewright_${kind} ALL DEPENDS ${file})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${file} DESTINATION ${destination})
endfunction()

add_manual(man tilewright.1 ${CMAKE_INSTALL_MANDIR}/man1)
add_manual(bash tilewright ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
add_manual(zsh _tilewright ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
add_manual(fish tilewright.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

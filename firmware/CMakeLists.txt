# The agent for Cortex-M projects: set RASURA_BOARD, add_subdirectory(firmware), link `rasura_agent`.
# It brings no start-up code and no driver. docs/tutorial.md has a whole project.
cmake_minimum_required(VERSION 3.21)
project(rasura_agent C)

if(NOT RASURA_BOARD)
    message(FATAL_ERROR "Set RASURA_BOARD to a board's name, or to the full path of its board.toml")
endif()

# The board's addresses come from its description, through the command.
find_program(RASURA_COMMAND rasura REQUIRED)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
execute_process(COMMAND ${RASURA_COMMAND} board headers ${RASURA_BOARD} --out ${generated}
    WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
file(GLOB description ${RASURA_BOARD} ${RASURA_BOARD}/board.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${description})
set(RASURA_LINKER_SCRIPT ${generated}/app.ld CACHE INTERNAL "For a project that has none")

if(NOT TARGET rasura)
    add_subdirectory(../device device)
endif()

file(GLOB sources CONFIGURE_DEPENDS agent/*.c)
add_library(rasura_agent STATIC ${sources} arch/cortex-m/app_gate.c)
target_include_directories(rasura_agent PUBLIC include ${generated})
target_link_libraries(rasura_agent PUBLIC rasura)
set_target_properties(rasura_agent PROPERTIES C_STANDARD 99)
target_compile_options(rasura_agent PRIVATE -ffreestanding -ffunction-sections -fdata-sections)

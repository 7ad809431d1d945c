# Give RASURA_BOARD, and FREERTOS: the folder of a FreeRTOS-Kernel, version 11.
cmake_minimum_required(VERSION 3.21)
set(CMAKE_TOOLCHAIN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/arm-gcc.cmake CACHE FILEPATH "")
set(CMAKE_BUILD_TYPE MinSizeRel CACHE STRING "")
set(RASURA ${CMAKE_CURRENT_SOURCE_DIR}/../.. CACHE PATH "A clone of Rasura")
project(thermostat C ASM)

if(NOT EXISTS ${FREERTOS}/tasks.c)
    message(FATAL_ERROR "Set FREERTOS to the full path of a FreeRTOS-Kernel")
endif()

if(RASURA_BOARD MATCHES "an505")
    set(chip an505)
    set(cpu -mcpu=cortex-m33 -mfpu=fpv5-sp-d16 -mfloat-abi=hard)
    set(FREERTOS_PORT GCC_ARM_CM33_NTZ_NONSECURE)
elseif(RASURA_BOARD MATCHES "stm32g0")
    set(chip stm32g0)
    set(flash_driver stm32g0/port.c stm32g0/flash.c stm32g0/ecc.S stm32g0/watchdog.c)
    set(cpu -mcpu=cortex-m0plus)
    set(FREERTOS_PORT GCC_ARM_CM0)
else()
    set(chip nrf52)
    set(flash_driver nrf/port.c)
    set(cpu -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard)
    set(FREERTOS_PORT GCC_ARM_CM4F)
endif()
add_compile_options(${cpu} -mthumb -g -ffunction-sections -fdata-sections)
add_link_options(${cpu} -mthumb -nostartfiles --specs=nano.specs -Wl,--gc-sections)

add_library(freertos_config INTERFACE)
target_include_directories(freertos_config INTERFACE .)
target_link_libraries(freertos_config INTERFACE rasura_agent) # for board.h
add_subdirectory(${FREERTOS} freertos)

add_subdirectory(${RASURA}/firmware rasura)

# Updates need the chip's flash and watchdog, which the ROM's own driver has.
list(TRANSFORM flash_driver PREPEND ${RASURA}/firmware/drivers/)
add_executable(thermostat.elf main.c control.c line.c startup.c ${chip}.c ${flash_driver})
target_link_libraries(thermostat.elf rasura_agent freertos_kernel)
target_link_options(thermostat.elf PRIVATE -T${RASURA_LINKER_SCRIPT})
set_target_properties(thermostat.elf PROPERTIES LINK_DEPENDS ${RASURA_LINKER_SCRIPT})

# One program for each test_*.c, with the library under ASan and UBSan.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(rasura PUBLIC -O1 -g ${sanitizers}
    $<$<COMPILE_LANGUAGE:C>:-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror>)
target_compile_definitions(rasura PUBLIC RASURA_MAX_WRITE_BYTES=256)
target_link_options(rasura PUBLIC ${sanitizers} -pthread
    # support/release_key.h says why.
    "LINKER:--wrap=rasura_slhdsa_update,--wrap=rasura_slhdsa_final,--wrap=rasura_slhdsa_verify")

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(support OBJECT ${support})
target_include_directories(support PRIVATE ../src)
target_link_libraries(support rasura)
# These need room for the widest writes, and for every record.
set(with_large_pages test_flash test_orders test_ownership)
foreach(test ${tests})
    get_filename_component(name ${test} NAME_WE)
    add_executable(${name} ${test})
    if(name IN_LIST with_large_pages)
        target_sources(${name} PRIVATE ${support})
        target_compile_definitions(${name} PRIVATE BENCH_PAGE_BYTES=2048)
    else()
        target_link_libraries(${name} support)
    endif()
    target_include_directories(${name} PRIVATE ../src)
    target_link_libraries(${name} rasura)
    add_test(NAME ${name} COMMAND ${name})
endforeach()

# The header must have the version of the package. A wheel ships these sources without that file.
set(pyproject ${PROJECT_SOURCE_DIR}/../pyproject.toml)
if(EXISTS ${pyproject})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pyproject})
    file(STRINGS ${pyproject} version REGEX "^version = ")
    string(REGEX MATCH "([0-9]+)\\.([0-9]+)\\.([0-9]+)" version "${version}")
    add_executable(version version.c support/check.c)
    target_compile_definitions(version PRIVATE PACKAGE_MAJOR=${CMAKE_MATCH_1}
        PACKAGE_MINOR=${CMAKE_MATCH_2} PACKAGE_PATCH=${CMAKE_MATCH_3})
    target_link_libraries(version rasura)
    add_test(NAME version COMMAND version)
endif()

# The fuzzer links its own copies of the parsers, which report their coverage. Hashes and ciphers
# would only slow that down. Source properties stay within this folder.
set(parsers ${sources})
list(FILTER parsers INCLUDE REGEX
    "/src/(attest|checkpoint|flash|install|keys|link|loader|update|wire)/.*c$|/(erase|protocols|lms|slhdsa|xmss|puf).c$")
list(FILTER parsers EXCLUDE REGEX "/with_[a-z_]*.c$")
set_source_files_properties(${parsers} PROPERTIES COMPILE_OPTIONS -fsanitize-coverage=trace-pc)
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*.c)
add_library(covered OBJECT ${parsers})
target_include_directories(covered PRIVATE ../src)
target_link_libraries(covered rasura)
add_executable(fuzz ${fuzzers})
target_include_directories(fuzz PRIVATE ../src)
target_link_libraries(fuzz covered support rasura)

set(FUZZ_SCALE 1 CACHE STRING "Multiplies the length of each fuzzing run")
set(FUZZ_SEED 0 CACHE STRING "Chooses other fuzzing runs")
set(fuzz_targets slhdsa frames link  hss xmss certificate attest erase install enrolment journal vault checkpoint
                 visit_puf visit_latch call handover)
set(fuzz_runs    100    16000  10000 800 400  800         400    400   800     300       2000    2000  1000
                 400       400         3000 3000)
list(APPEND fuzz_targets package transfer record)
list(APPEND fuzz_runs    300     300      600)
foreach(target runs IN ZIP_LISTS fuzz_targets fuzz_runs)
    math(EXPR runs "${runs} * ${FUZZ_SCALE}")
    add_test(NAME fuzz_${target} COMMAND fuzz ${target} ${runs} ${FUZZ_SEED})
endforeach()

# Updates need room for a package. `make bench` runs update_cuts at every operation.
add_library(field OBJECT update/field.c support/bench.c support/check.c support/release_key.c)
target_compile_definitions(field PUBLIC BENCH_PAGE_BYTES=1024 BENCH_PAGES=128 FUZZ_UPDATES)
target_include_directories(field PUBLIC ../src)
target_link_libraries(field rasura)
add_executable(update_rules update/rules.c)
add_executable(update_cuts update/cuts.c)
add_executable(update_fuzz update/fuzz.c fuzz/main.c fuzz/tape.c)
target_link_libraries(update_rules field)
target_link_libraries(update_cuts field)
target_link_libraries(update_fuzz covered field)
add_test(NAME update_rules COMMAND update_rules)
add_test(NAME update_cuts COMMAND update_cuts 8)
math(EXPR runs "250 * ${FUZZ_SCALE}")
foreach(target staging updater)
    add_test(NAME fuzz_${target} COMMAND update_fuzz ${target} ${runs} ${FUZZ_SEED})
endforeach()

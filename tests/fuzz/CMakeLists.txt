add_library(phasor_fuzz_targets STATIC checkpoint_target.cc oracle.cc page_target.cc seeds.cc targets.cc)
target_link_libraries(phasor_fuzz_targets PUBLIC phasor_client phasor_daemon
                      phasor_engine_test_support PRIVATE SQLiteCpp)
target_compile_options(phasor_fuzz_targets PRIVATE -O1)

phasor_test(fuzz FOLDERS replay LIBRARIES phasor_fuzz_targets)

# Always compiled, so that it cannot rot. Only build-fuzzer/ has a libFuzzer to link it with.
add_library(phasor_fuzz_entry OBJECT entry.cc)
if(PHASOR_SANITIZE MATCHES fuzzer)
  add_executable(phasor_fuzz)
  target_link_libraries(phasor_fuzz PRIVATE phasor_fuzz_entry phasor_fuzz_targets)
  target_link_options(phasor_fuzz PRIVATE -fsanitize=fuzzer)
endif()

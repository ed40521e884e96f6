add_executable(phasor_generate generate.cc shapes.cc)
target_link_libraries(phasor_generate PRIVATE phasor_tensorflow phasor_text CLI11::CLI11)

add_executable(phasor_bench_worker worker_bench.cc)
target_link_libraries(phasor_bench_worker PRIVATE phasor_client)
# GCC misreads how KJ takes the address of a lambda.
target_compile_options(phasor_bench_worker PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
